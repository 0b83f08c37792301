//! comgr's objects as owned values.

use std::ffi::CStr;

use super::Error;
use super::api::{Action, Api, DataKind, Functions, Handle};

/// A live comgr object, released on drop.
struct Owned<'a> {
    api: &'a Api,
    handle: Handle,
    release: unsafe fn(&Functions, Handle) -> Result<(), Error>,
}

impl<'a> Owned<'a> {
    /// `create` stores a handle that `release` accepts.
    fn new(
        api: &'a Api,
        create: impl FnOnce(*mut Handle) -> Result<(), Error>,
        release: unsafe fn(&Functions, Handle) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let mut handle = 0;
        create(&mut handle)?;
        Ok(Owned { api, handle, release })
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and this is its one release. It can fail only for an invalid handle.
        let _ = unsafe { (self.release)(self.api, self.handle) };
    }
}

pub(super) struct DataSet<'a>(Owned<'a>);

impl<'a> DataSet<'a> {
    pub(super) fn empty(api: &'a Api) -> Result<Self, Error> {
        // SAFETY: the output is valid.
        Owned::new(api, |set| unsafe { api.create_data_set(set) }, Functions::destroy_data_set).map(DataSet)
    }

    pub(super) fn holding(api: &'a Api, kind: DataKind, name: &CStr, bytes: &[u8]) -> Result<Self, Error> {
        let set = DataSet::empty(api)?;
        set.add(kind, name, bytes)?;
        Ok(set)
    }

    pub(super) fn add(&self, kind: DataKind, name: &CStr, bytes: &[u8]) -> Result<(), Error> {
        let api = self.0.api;
        // SAFETY: the handles are live. comgr copies the bytes and the name, and the set takes its own reference.
        unsafe {
            let data = Owned::new(api, |data| api.create_data(kind, data), Functions::release_data)?;
            api.set_data(data.handle, bytes.len(), bytes.as_ptr())?;
            api.set_data_name(data.handle, name.as_ptr())?;
            api.data_set_add(self.0.handle, data.handle)
        }
    }

    /// The contents of the first member of a kind.
    pub(super) fn first(&self, kind: DataKind) -> Result<Vec<u8>, Error> {
        let Owned { api, handle, .. } = self.0;
        // SAFETY: the handles are live, and the buffer has the size that the first call gave.
        unsafe {
            let data =
                Owned::new(api, |data| api.action_data_get_data(handle, kind, 0, data), Functions::release_data)?;
            let mut size = 0;
            api.get_data(data.handle, &mut size, std::ptr::null_mut())?;
            let mut bytes = vec![0; size];
            api.get_data(data.handle, &mut size, bytes.as_mut_ptr())?;
            Ok(bytes)
        }
    }
}

/// The settings of an action on LLVM IR.
pub(super) struct ActionInfo<'a>(Owned<'a>);

impl<'a> ActionInfo<'a> {
    pub(super) fn new(api: &'a Api, isa: &CStr, options: &[&CStr]) -> Result<Self, Error> {
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the handle is live, and comgr copies the strings.
        unsafe {
            let info = Owned::new(api, |info| api.create_action_info(info), Functions::destroy_action_info)?;
            api.action_info_set_isa_name(info.handle, isa.as_ptr()).map_err(|_| Error::Refused {
                log: format!("this comgr does not know {}; install a newer ROCm", isa.to_string_lossy()),
            })?;
            api.action_info_set_language(info.handle, api.language_llvm_ir())?;
            api.action_info_set_option_list(info.handle, options.as_ptr(), options.len())?;
            api.action_info_set_logging(info.handle, true)?;
            Ok(ActionInfo(info))
        }
    }

    pub(super) fn run(&self, action: Action, input: &DataSet) -> Result<DataSet<'a>, Error> {
        let api = self.0.api;
        let output = DataSet::empty(api)?;
        // SAFETY: the handles are live.
        let result =
            unsafe { api.do_action(api.action_number(action), self.0.handle, input.0.handle, output.0.handle) };
        match result {
            Ok(()) => Ok(output),
            Err(error) => Err(match output.first(DataKind::Log) {
                Ok(log) if !log.is_empty() => Error::Refused { log: String::from_utf8_lossy(&log).into_owned() },
                _ => error,
            }),
        }
    }
}
