//! Environment variables for another library to read as it starts.

use std::ffi::OsString;

/// A change to an environment variable that is undone on drop, so that child processes do not inherit it.
pub struct Variable {
    name: &'static str,
    before: Option<OsString>,
}

impl Variable {
    pub fn unset(name: &'static str) -> Self {
        let before = std::env::var_os(name);
        assign(name, None);
        Self { name, before }
    }

    /// Gives the variable a value unless it has one.
    pub fn default_to(name: &'static str, value: &str) -> Self {
        let before = std::env::var_os(name);
        assign(name, Some(before.clone().unwrap_or_else(|| value.into())));
        Self { name, before }
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        assign(self.name, self.before.take());
    }
}

fn assign(name: &str, value: Option<OsString>) {
    if std::env::var_os(name) == value {
        return;
    }
    // SAFETY: HIP takes these settings from nowhere else. A thread of the program that reads the environment at this
    // moment races with us, as it does with the `setenv` of any C library.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}
