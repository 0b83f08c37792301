//! Vulkan's semaphores. Mesa's and AMD's drivers export them as the kernel's sync objects, which libdrm can use.

use std::ffi::c_int;
use std::io;
use std::sync::OnceLock;

use libloading::Library;

/// Without it, waiting for a signal that nobody has submitted yet is an error.
const WAIT_FOR_SUBMIT: u32 = 2;
const RENDER_NODES: std::ops::Range<c_int> = 128..192;

struct Drm {
    /// Any GPU's. A sync object belongs to none.
    node: c_int,
    import: unsafe extern "C" fn(c_int, c_int, &mut u32) -> c_int,
    destroy: unsafe extern "C" fn(c_int, u32) -> c_int,
    reset: unsafe extern "C" fn(c_int, &u32, u32) -> c_int,
    /// With a point of 0 these two serve a binary semaphore.
    signal: unsafe extern "C" fn(c_int, &u32, &u64, u32) -> c_int,
    wait: unsafe extern "C" fn(c_int, &u32, &u64, u32, i64, u32, Option<&mut u32>) -> c_int,
    _library: Library,
}

pub struct Semaphore {
    drm: &'static Drm,
    handle: u32,
    is_timeline: bool,
}

impl Drm {
    fn open() -> Result<Self, String> {
        let failure = |error| format!("cannot use libdrm: {}", platform::load_failure(&error));
        let library = platform::open_library("libdrm.so.2".as_ref()).map_err(failure)?;
        // SAFETY: these are libdrm's signatures.
        unsafe {
            let open = *library.get::<unsafe extern "C" fn(c_int) -> c_int>("drmOpenRender").map_err(failure)?;
            let node = RENDER_NODES.map(|minor| open(minor)).find(|&node| node >= 0);
            Ok(Self {
                node: node.ok_or("no file /dev/dri/renderD* can be opened; join the group `render`")?,
                import: *library.get("drmSyncobjFDToHandle").map_err(failure)?,
                destroy: *library.get("drmSyncobjDestroy").map_err(failure)?,
                reset: *library.get("drmSyncobjReset").map_err(failure)?,
                signal: *library.get("drmSyncobjTimelineSignal").map_err(failure)?,
                wait: *library.get("drmSyncobjTimelineWait").map_err(failure)?,
                _library: library,
            })
        }
    }
}

fn check(status: c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Semaphore {
    /// The error is `Unsupported` if the system cannot do it at all.
    pub fn import(descriptor: c_int, is_timeline: bool) -> io::Result<Self> {
        static DRM: OnceLock<Result<Drm, String>> = OnceLock::new();
        let drm = DRM.get_or_init(Drm::open).as_ref();
        let (drm, mut handle) = (drm.map_err(|text| io::Error::new(io::ErrorKind::Unsupported, text.clone()))?, 0);
        // SAFETY: the kernel checks both descriptors.
        check(unsafe { (drm.import)(drm.node, descriptor, &mut handle) })?;
        Ok(Self { drm, handle, is_timeline })
    }

    /// A binary semaphore ignores the value.
    pub fn signal(&self, value: u64) -> io::Result<()> {
        // SAFETY: there is one handle, and one point.
        check(unsafe { (self.drm.signal)(self.drm.node, &self.handle, &self.point(value), 1) })
    }

    /// Whether a wait for the value is over. That takes a binary semaphore's signal away.
    pub fn try_wait(&self, value: u64) -> io::Result<bool> {
        const TIMER_EXPIRED: c_int = 62;
        if self.is_timeline && value == 0 {
            return Ok(true);
        }
        // SAFETY: as above. A deadline of 0 only looks.
        match unsafe { (self.drm.wait)(self.drm.node, &self.handle, &self.point(value), 1, 0, WAIT_FOR_SUBMIT, None) } {
            0 if self.is_timeline => Ok(true),
            // SAFETY: there is one handle.
            0 => check(unsafe { (self.drm.reset)(self.drm.node, &self.handle, 1) }).map(|()| true),
            code if code == -TIMER_EXPIRED => Ok(false),
            code => Err(io::Error::from_raw_os_error(-code)),
        }
    }

    fn point(&self, value: u64) -> u64 {
        if self.is_timeline { value } else { 0 }
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the handle.
        unsafe { (self.drm.destroy)(self.drm.node, self.handle) };
    }
}
