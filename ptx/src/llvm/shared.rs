//! Functions that are written at their first use, and then shared by all the places that need the same code.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{Builder, Label, Ty, Val, list};

/// Whether LLVM may inline a shared function.
#[derive(Clone, Copy)]
pub enum Inline {
    Allowed,
    Never,
}

/// By name, each function's result type and definition.
#[derive(Default)]
pub struct SharedFunctions(RefCell<BTreeMap<String, (Ty, String)>>);

impl SharedFunctions {
    /// Calls the function `name`. The first time, `body` writes it through `b`, from its parameters alone.
    pub fn call(
        &self,
        b: &Builder,
        name: &str,
        inline: Inline,
        arguments: &[Val],
        body: impl FnOnce(&[Val]) -> Val,
    ) -> Val {
        let known = self.0.borrow().get(name).map(|function| function.0);
        let ty = known.unwrap_or_else(|| {
            let caller = (b.text.take(), b.current.replace(Label::default()), b.location.take(), b.results.take());
            let parameters: Vec<_> = arguments.iter().map(|argument| b.fresh(argument.ty)).collect();
            let result = body(&parameters);
            b.line(format_args!("ret {result}"));
            let blocks = b.text.replace(caller.0);
            b.current.set(caller.1);
            b.location.set(caller.2);
            b.results.replace(caller.3);
            let hint = if matches!(inline, Inline::Never) { " noinline" } else { "" };
            let text = format!(
                "\ndefine internal {} @\"{name}\"({}){hint} #0 {{\nb0:\n{blocks}}}\n",
                result.ty,
                list(&parameters)
            );
            self.0.borrow_mut().insert(name.to_owned(), (result.ty, text));
            result.ty
        });
        b.call(ty, &format!("\"{name}\""), arguments)
    }

    pub fn text(&self) -> String {
        self.0.borrow().values().map(|function| function.1.as_str()).collect()
    }
}
