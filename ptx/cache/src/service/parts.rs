//! Builds a kernel that came in parts: each part that the cache lacks on a core of its own, then the kernel, then the link.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_bytes::ByteBuf;

use super::{Error, Kernel, Service, into_bytes};
use crate::demand::{Claim, Demand};
use crate::key::Key;
use crate::protocol::Request;
use crate::resources::stated_needs;
use crate::{Module, Resources, pool};

/// One kernel's build.
pub struct Build<'b> {
    pub service: &'b Service,
    pub module: &'b Module,
    pub kernel: &'b str,
    pub options: &'b ptx::Options,
    pub demand: &'b Arc<Demand>,
}

impl Build<'_> {
    pub fn run(&self, parts: &ptx::Parts, abi: ptx::abi::KernelAbi) -> Result<Kernel, Error> {
        let mut objects = self.translate_all(&parts.parts)?;
        let needs: Option<Vec<_>> = objects.iter().map(|object| stated_needs(object)).collect();
        let needs = needs.ok_or_else(|| self.blame("a function's object file does not state its registers".into()))?;
        objects.insert(0, self.translate(self.kernel, &parts.kernel(&needs), self.demand)?);
        let link = Request::Link { target: self.options.target.clone(), objects };
        let code_object = self.ask(self.kernel, &link, self.demand)?.into_vec();
        let resources = Resources::read(&code_object);
        let resources = resources.ok_or_else(|| self.blame("the code object describes no kernel".into()))?;
        Ok(Kernel { code_object, abi, resources })
    }

    /// The longest go first, so that the cores finish together. Those that another thread is at are waited for last.
    fn translate_all(&self, parts: &[ptx::Part]) -> Result<Vec<ByteBuf>, Error> {
        let Service { claims, backend_id, .. } = self.service;
        let key = |part: &ptx::Part| {
            Key::of(&("part", &part.llvm, &self.options.target, self.options.wave_size(), backend_id))
        };
        let keys: Vec<_> = parts.iter().map(key).collect();
        let object = |index: usize, claim: Claim| {
            self.service.cached(keys[index], || self.translate(&parts[index].title, &parts[index].llvm, &claim.demand))
        };
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|index| std::cmp::Reverse(parts[*index].llvm.len()));
        let (next, objects) = (AtomicUsize::new(0), Mutex::new(vec![None; parts.len()]));
        let work = || {
            while let Some(&index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
                let Some(done) = claims.try_take(keys[index], self.demand).map(|claim| object(index, claim)) else {
                    continue;
                };
                if done.is_err() {
                    next.store(order.len(), Ordering::Relaxed);
                }
                objects.lock()[index] = Some(done);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..pool::cores().min(parts.len()) {
                // Without more threads, this one does it all.
                let _ = std::thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        let objects = objects.into_inner();
        if let Some(error) = objects.iter().flatten().find_map(|done| done.as_ref().err()) {
            return Err(error.clone());
        }
        let finish = |(index, done): (usize, Option<_>)| {
            done.unwrap_or_else(|| object(index, claims.take(keys[index], self.demand)))
        };
        objects.into_iter().enumerate().map(finish).collect()
    }

    fn translate(&self, subject: &str, llvm: &str, demand: &Demand) -> Result<ByteBuf, Error> {
        self.ask(
            subject,
            &Request::Translate { llvm: Cow::Borrowed(llvm), options: Cow::Borrowed(self.options) },
            demand,
        )
    }

    fn ask(&self, subject: &str, request: &Request, demand: &Demand) -> Result<ByteBuf, Error> {
        let product = self.service.ask_worker(None, request, demand, subject, |message| self.blame(message))?;
        into_bytes(product).map(ByteBuf::from)
    }

    fn blame(&self, message: String) -> ptx::Error {
        self.module.error_at_kernel(self.kernel, message)
    }
}
