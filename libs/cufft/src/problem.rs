//! What a plan transforms, and rocFFT's plan for one way of running it.

use shim::prelude::*;
use shim::rocm::Owned;

use crate::rocfft::*;
use crate::{CUFFT_INVALID_SIZE, CUFFT_INVALID_TYPE};

constants!(i32: CUFFT_FORWARD = -1, CUFFT_INVERSE = 1);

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

/// rocFFT's account of the input or the output.
struct Side {
    sort: rocfft_array_type,
    /// From the innermost.
    strides: [usize; 3],
    /// Between signals.
    distance: usize,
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

    /// The direction of a real transform is that of its types, whatever the call says.
    pub fn is_inverse(&self, direction: i32) -> Result<bool> {
        if !self.is_complex() {
            return Ok(is_real(self.elements[1]));
        }
        require(matches!(direction, CUFFT_FORWARD | CUFFT_INVERSE))?;
        Ok(direction == CUFFT_INVERSE)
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

    /// Side 0 is the input, and side 1 the output.
    fn side(&self, index: usize, way: Way) -> Side {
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
        Side { sort, strides, distance: spread.distance as usize }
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
        let (input, output) = (self.side(0, way), self.side(1, way));
        context.on_device(|| {
            start()?;
            let layout = Owned::new(rocfft_plan_description_create, rocfft_plan_description_destroy)?;
            rocfft_plan_description_set_data_layout(
                layout.raw,
                input.sort,
                output.sort,
                Ptr::NULL,
                Ptr::NULL,
                rank,
                &input.strides,
                input.distance,
                rank,
                &output.strides,
                output.distance,
            )?;
            let create = |plan: &mut Raw| {
                rocfft_plan_create(plan, placement, kind, precision, rank, &lengths, count, layout.raw)
            };
            let (plan, mut work_size) = (Owned::new(create, rocfft_plan_destroy)?, 0);
            guard_caches()?;
            rocfft_plan_get_work_buffer_size(plan.raw, &mut work_size)?;
            Ok(Compiled { plan, work_size })
        })
    }

    /// The plan whose work area is the one that the program is told of.
    pub fn compile_usual(&self, context: Context) -> Result<(Way, Compiled)> {
        let way = Way { is_inverse: self.is_inverse(CUFFT_FORWARD)?, is_in_place: false };
        Ok((way, self.compile(context, way)?))
    }
}
