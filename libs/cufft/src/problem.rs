//! What a plan transforms, and rocFFT's plan for one way of running it.

use shim::prelude::*;
use shim::rocm::Owned;

use crate::rocfft::*;
use crate::{CUFFT_INVALID_SIZE, CUFFT_INVALID_TYPE};

enumerations! {
    cufftType {
        CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c,
    }
}

/// The elements of the input and of the output.
pub type Elements = [cudaDataType; 2];

impl cufftType {
    pub fn elements(self) -> Result<Elements> {
        Ok(match self {
            CUFFT_C2C => [CUDA_C_32F, CUDA_C_32F],
            CUFFT_R2C => [CUDA_R_32F, CUDA_C_32F],
            CUFFT_C2R => [CUDA_C_32F, CUDA_R_32F],
            CUFFT_Z2Z => [CUDA_C_64F, CUDA_C_64F],
            CUFFT_D2Z => [CUDA_R_64F, CUDA_C_64F],
            CUFFT_Z2D => [CUDA_C_64F, CUDA_R_64F],
            _ => return Err(Kind::Status(CUFFT_INVALID_TYPE).into()),
        })
    }
}

/// How one side lies in memory, in elements.
#[derive(Clone)]
pub struct Spread {
    /// The sizes of the array that each signal is a corner of.
    pub embedding: Vec<i64>,
    pub stride: i64,
    pub distance: i64,
}

#[derive(Clone)]
pub struct Problem {
    /// Outermost first.
    sizes: Vec<i64>,
    count: i64,
    pub elements: Elements,
    /// Of the input and the output. Without them, both are packed.
    spreads: Option<[Spread; 2]>,
}

/// What cuFFT is told only when a plan runs, and rocFFT when it is made.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Way {
    pub is_inverse: bool,
    pub is_in_place: bool,
}

/// A plan of rocFFT's, and the bytes of work area that it needs.
pub struct Compiled {
    pub plan: Owned,
    pub work_size: usize,
}

fn is_real(element: cudaDataType) -> bool {
    element == element.real()
}

impl Problem {
    /// There are one to three sizes.
    pub fn new(sizes: Vec<i64>, count: i64, elements: Elements, spreads: Option<[Spread; 2]>) -> Result<Self> {
        let [input, output] = elements;
        let is_float = matches!(input.real(), CUDA_R_16F | CUDA_R_32F | CUDA_R_64F);
        if input.real() == CUDA_R_16BF {
            return Err(input.refusal());
        } else if !is_float || input.real() != output.real() || (is_real(input) && is_real(output)) {
            return Err(Kind::Status(CUFFT_INVALID_TYPE).into());
        }
        let total = sizes.iter().try_fold(count, |total, &size| total.checked_mul(size).filter(|_| size > 0));
        if total.is_none_or(|total| total <= 0) {
            return Err(Kind::Status(CUFFT_INVALID_SIZE).into());
        }
        let is_sound =
            |it: &Spread| it.stride > 0 && it.distance >= 0 && it.embedding[1..].iter().all(|&size| size > 0);
        require(spreads.iter().flatten().all(is_sound))?;
        Ok(Self { sizes, count, elements, spreads })
    }

    /// The direction of a real transform is that of its types.
    pub fn way(&self, wants_inverse: bool, is_in_place: bool) -> Way {
        let [input, output] = self.elements.map(is_real);
        Way { is_inverse: output || (wants_inverse && !input), is_in_place }
    }

    fn is_complex(&self) -> bool {
        !self.elements.into_iter().any(is_real)
    }

    /// A real signal has only half of its spectrum kept. In place, its rows are padded to the room that this needs.
    fn packed(&self, element: cudaDataType, way: Way) -> Spread {
        let mut embedding = self.sizes.clone();
        if let (Some(last), false) = (embedding.last_mut(), self.is_complex()) {
            match (is_real(element), way.is_in_place) {
                (true, false) => {}
                (true, true) => *last = (*last / 2 + 1) * 2,
                (false, _) => *last = *last / 2 + 1,
            }
        }
        Spread { distance: embedding.iter().product(), embedding, stride: 1 }
    }

    /// rocFFT's account of a side: its sort, its strides from the innermost, and the distance between signals.
    fn side(&self, index: usize, way: Way) -> (rocfft_array_type, [usize; 3], usize) {
        let element = self.elements[index];
        let spread = self.spreads.as_ref().map_or_else(|| self.packed(element, way), |spreads| spreads[index].clone());
        let (mut strides, mut step) = ([0; 3], spread.stride as usize);
        for (stride, &size) in strides.iter_mut().zip(spread.embedding.iter().rev()) {
            *stride = step;
            step = step.saturating_mul(size as usize);
        }
        let sort = match (self.is_complex(), is_real(element)) {
            (true, _) => rocfft_array_type_complex_interleaved,
            (false, true) => rocfft_array_type_real,
            (false, false) => rocfft_array_type_hermitian_interleaved,
        };
        (sort, strides, spread.distance as usize)
    }

    pub fn compile(&self, context: Context, way: Way) -> Result<Compiled> {
        // rocFFT takes a distance of 0 to mean packed.
        if self.count > 1 && self.spreads.iter().flatten().any(|spread| spread.distance == 0) {
            return Err(Error::unsupported("a distance of 0 between signals"));
        }
        let kind = match (self.is_complex(), way.is_inverse) {
            (true, false) => rocfft_transform_type_complex_forward,
            (true, true) => rocfft_transform_type_complex_inverse,
            (false, false) => rocfft_transform_type_real_forward,
            (false, true) => rocfft_transform_type_real_inverse,
        };
        let precision = match self.elements[0].real() {
            CUDA_R_16F => rocfft_precision_half,
            CUDA_R_32F => rocfft_precision_single,
            _ => rocfft_precision_double,
        };
        let placement = if way.is_in_place { rocfft_placement_inplace } else { rocfft_placement_notinplace };
        let (rank, count, mut lengths) = (self.sizes.len(), self.count as usize, [0; 3]);
        lengths.iter_mut().zip(self.sizes.iter().rev()).for_each(|(length, &size)| *length = size as usize);
        let ((input, in_strides, in_distance), (output, out_strides, out_distance)) =
            (self.side(0, way), self.side(1, way));
        context.on_device(|| {
            start()?;
            let layout = Owned::new(rocfft_plan_description_create, rocfft_plan_description_destroy)?;
            rocfft_plan_description_set_data_layout(
                layout.raw,
                input,
                output,
                Ptr::NULL,
                Ptr::NULL,
                rank,
                &in_strides,
                in_distance,
                rank,
                &out_strides,
                out_distance,
            )?;
            let create = |plan: &mut Raw| {
                rocfft_plan_create(plan, placement, kind, precision, rank, &lengths, count, layout.raw)
            };
            let (plan, mut work_size) = (Owned::new(create, rocfft_plan_destroy)?, 0);
            rocfft_plan_get_work_buffer_size(plan.raw, &mut work_size)?;
            Ok(Compiled { plan, work_size })
        })
    }

    /// The plan whose work area is the one that the program is told of.
    pub fn compile_usual(&self, context: Context) -> Result<(Way, Compiled)> {
        let way = self.way(false, false);
        Ok((way, self.compile(context, way)?))
    }
}
