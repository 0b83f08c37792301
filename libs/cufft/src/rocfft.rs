//! rocFFT's interface, and its start.

use std::sync::OnceLock;

use config::{libraries, paths};
use shim::prelude::*;

static ROCFFT: Rocm = Rocm::new(libraries::ROCFFT, None, kind_of);

enumerations! {
    rocfft_transform_type {
        rocfft_transform_type_complex_forward = 0, rocfft_transform_type_complex_inverse = 1,
        rocfft_transform_type_real_forward = 2, rocfft_transform_type_real_inverse = 3,
    }
    rocfft_precision { rocfft_precision_single = 0, rocfft_precision_double = 1, rocfft_precision_half = 2 }
    rocfft_result_placement { rocfft_placement_inplace = 0, rocfft_placement_notinplace = 1 }
    rocfft_array_type {
        rocfft_array_type_complex_interleaved = 0, rocfft_array_type_real = 2,
        rocfft_array_type_hermitian_interleaved = 3,
    }
}

constants!(u32: rocfft_status_failure = 1);

rocm_functions! {
    in ROCFFT;
    rocfft_setup();
    rocfft_plan_description_create, rocfft_execution_info_create(made: &mut Raw);
    rocfft_plan_description_destroy, rocfft_execution_info_destroy, rocfft_plan_destroy(object: Raw);
    rocfft_plan_description_set_data_layout(
        description: Raw, input: rocfft_array_type, output: rocfft_array_type, input_offsets: Ptr, output_offsets: Ptr,
        input_rank: usize, input_strides: &[usize; 3], input_distance: usize,
        output_rank: usize, output_strides: &[usize; 3], output_distance: usize,
    );
    rocfft_plan_create(
        plan: &mut Raw, placement: rocfft_result_placement, kind: rocfft_transform_type, precision: rocfft_precision,
        rank: usize, lengths: &[usize; 3], count: usize, description: Raw,
    );
    rocfft_plan_get_work_buffer_size(plan: Raw, size: &mut usize);
    rocfft_execution_info_set_work_buffer(info: Raw, buffer: Ptr, size: usize);
    rocfft_execution_info_set_stream(info: Raw, stream: Raw);
    rocfft_execute(plan: Raw, input: &Ptr, output: &Ptr, info: Raw);
}

/// Every other status is about an argument, which has passed our own checks.
fn kind_of(status: u32) -> Kind {
    if status == rocfft_status_failure { Kind::Failed } else { Kind::NotSupported }
}

pub fn start() -> Result {
    static STARTED: OnceLock<Result> = OnceLock::new();
    let set_up = || {
        // rocFFT compiles kernels for each plan, and forgets them at exit unless it is given a file.
        let dir = paths::cache_dir().filter(|dir| platform::create_private_dir(dir).is_ok());
        let file = dir.and_then(|dir| dir.join("rocfft.db").into_os_string().into_string().ok());
        let _cache = file.map(|file| platform::Variable::default_to("ROCFFT_RTC_CACHE_PATH", &file));
        rocfft_setup()
    };
    STARTED.get_or_init(set_up).clone()
}

/// The first plan makes rocFFT's caches. Their destructors wait for every stream, and abort if HIP refuses their calls.
pub fn guard_caches() -> Result {
    static GUARDED: OnceLock<Result> = OnceLock::new();
    let guard = || {
        #[cfg(unix)]
        platform::cut_exit_short_if(|| ROCFFT.has_broken_hip());
        shim::driver::library_loaded()
    };
    GUARDED.get_or_init(guard).clone()
}
