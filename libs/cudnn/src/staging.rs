//! Brings tensors into the form that MIOpen takes, and its results back.
//!
//! cuDNN takes any strides, and computes `alpha * result + beta * output`. MIOpen wants the tensors of a call packed
//! alike, and overwrites its output. A tensor that fits is passed as it is; any other is copied.

use crate::prelude::*;

/// The alpha and beta that MIOpen always gets.
pub fn one_and_zero() -> (&'static f32, &'static f32) {
    (&1.0, &0.0)
}

/// A tensor as MIOpen gets it.
#[derive(Clone, Copy)]
pub struct Operand {
    pub descriptor: Raw,
    pub address: Ptr,
}

/// The descriptors and copies of one call.
pub struct Staging {
    dnn: Dnn,
    format: cudnnTensorFormat_t,
    /// Whether bfloat16 becomes float, for the operations that MIOpen has only in the latter.
    widens: bool,
    descriptors: Vec<Owned>,
    memory: Vec<Scratch>,
    results: Vec<Pending>,
}

/// A result in a copy, and where it belongs.
struct Pending {
    shape: Vec<i64>,
    copy: View,
    target: View,
    blend: Blend,
}

impl Staging {
    /// For a convolution, which MIOpen has in both formats and in bfloat16.
    pub fn in_format(dnn: Dnn, format: cudnnTensorFormat_t) -> Self {
        Self { dnn, format, widens: false, descriptors: Vec::new(), memory: Vec::new(), results: Vec::new() }
    }

    pub fn new(dnn: Dnn) -> Self {
        Self { widens: true, ..Self::in_format(dnn, CUDNN_TENSOR_NCHW) }
    }

    /// `view` has the tensor's shape and type, and may walk it in another order.
    pub fn input_from(&mut self, tensor: &Tensor, view: View) -> Result<Operand> {
        let form = self.form_of(tensor)?;
        if lies_as(&view, &form)? {
            return self.operand(&form, view.address);
        }
        let operand = self.spare(tensor)?;
        form.view(operand.address)?.assign(self.dnn.stream, &tensor.shape, view.load())?;
        Ok(operand)
    }

    pub fn output(&mut self, tensor: &Tensor, address: Ptr, blend: Blend) -> Result<Operand> {
        self.output_to(tensor, tensor.view(address)?, blend)
    }

    pub fn output_to(&mut self, tensor: &Tensor, target: View, blend: Blend) -> Result<Operand> {
        let form = self.form_of(tensor)?;
        if blend == Blend::OVERWRITE && lies_as(&target, &form)? {
            return self.operand(&form, target.address);
        }
        let operand = self.spare(tensor)?;
        self.results.push(Pending { copy: form.view(operand.address)?, shape: form.shape, target, blend });
        Ok(operand)
    }

    fn spare(&mut self, tensor: &Tensor) -> Result<Operand> {
        let form = self.form_of(tensor)?;
        let address = self.allocate(form.bytes()?)?;
        self.operand(&form, address)
    }

    /// Memory until the end of the call.
    pub fn allocate(&mut self, size: usize) -> Result<Ptr> {
        Ok(self.memory.push_mut(self.dnn.stream.scratch(size)?).address)
    }

    /// Gives `work` MIOpen's handle, and then delivers the results.
    pub fn finish(self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        self.dnn.run(work)?;
        self.results.iter().try_for_each(|it| it.blend.store(self.dnn.stream, &it.target, &it.shape, it.copy.load()))
    }

    fn form_of(&self, tensor: &Tensor) -> Result<Tensor> {
        let is_widened = self.widens && tensor.data_type == CUDNN_DATA_BFLOAT16;
        Tensor::packed(if is_widened { CUDNN_DATA_FLOAT } else { tensor.data_type }, self.format, tensor.shape.clone())
    }

    fn operand(&mut self, form: &Tensor, address: Ptr) -> Result<Operand> {
        Ok(Operand { descriptor: self.descriptors.push_mut(form.describe()?).raw, address })
    }
}

/// Whether the view's memory has that form already.
fn lies_as(view: &View, form: &Tensor) -> Result<bool> {
    let wanted = form.view(view.address)?;
    Ok(wanted.element == view.element && wanted.strides == view.strides)
}
