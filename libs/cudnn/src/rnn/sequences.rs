//! A batch of sequences in the program's layout. The passes work on copies with the axes step, sequence and element.

use crate::prelude::*;

enumerations! {
    cudnnRNNDataLayout_t {
        CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED = 0, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED = 1,
        CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED = 2,
    }
}

#[derive(Clone)]
pub struct Sequences {
    pub data_type: cudnnDataType_t,
    pub layout: cudnnRNNDataLayout_t,
    /// The most steps, the number of sequences, and the size of a vector.
    pub shape: [i64; 3],
    pub lengths: Vec<i32>,
    /// What an output gets past a sequence's end, as the bytes of an element.
    fill: Option<Vec<u8>>,
}

/// Which steps each sequence has.
pub struct Steps {
    stream: Stream,
    /// Each sequence's length, and then for each step how many vectors come before it when they are packed.
    /// It is absent if every sequence has every step.
    table: Option<Array>,
    batch: i64,
}

impl Steps {
    pub fn new(stream: Stream, Sequences { shape: [steps, batch, _], lengths, .. }: &Sequences) -> Result<Self> {
        let before = |step: i64| narrow(lengths.iter().map(|&length| step.min(length.into())).sum::<i64>());
        let upload = || {
            Array::of(
                stream,
                &lengths.iter().copied().map(Ok).chain((0..*steps).map(before)).collect::<Result<Vec<_>>>()?,
            )
        };
        let table = lengths.iter().any(|&length| i64::from(length) != *steps).then(upload).transpose()?;
        Ok(Self { stream, table, batch: *batch })
    }

    pub fn has<'t>(&self, thread: &'t Thread, step: Int<'t>, sequence: Int<'t>) -> Flag<'t> {
        step.lt(self.table.as_ref().map_or(thread.int(i64::MAX), |table| thread.load_int(table, &[sequence])))
    }

    /// Runs `work` for each element of a copy, with the program's array, the element's index there, and whether it is used.
    fn visit(
        &self,
        (it, address): (&Sequences, Ptr),
        work: impl for<'t> FnOnce(&'t Thread, &[Int<'t>], &View, &[Int<'t>], Flag<'t>),
    ) -> Result {
        require(!address.is_null())?;
        let (element, [steps, batch, width]) = (it.data_type.element()?, it.shape);
        let starts = self.table.as_ref().filter(|_| it.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED);
        let strides = match it.layout {
            CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED => vec![width, steps * width, 1],
            _ if starts.is_some() => vec![width, width, 1],
            _ => vec![batch * width, width, 1],
        };
        for_each(self.stream, &it.shape, Precision::of(element), |thread, index| {
            let row = starts.map_or(index[0], |table| thread.load_int(table, &[index[0] + self.batch]));
            let is_used = self.has(thread, index[0], index[1]);
            work(thread, index, &View { address, element, strides }, &[row, index[1], index[2]], is_used);
        })
    }

    /// The copy has 0 past each sequence's end.
    pub fn gather(&self, source: (&Sequences, Ptr), copy: &View) -> Result {
        self.visit(source, |thread, index, given, place, is_used| {
            thread.store(copy, index, thread.if_else(is_used, || thread.load(given, place), 0.0));
        })
    }

    pub fn scatter(&self, copy: &View, target: (&Sequences, Ptr)) -> Result {
        let fill = target.0.fill_value()?.filter(|_| target.0.layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED);
        self.visit(target, |thread, index, given, place, is_used| match fill {
            Some(fill) => thread.store(given, place, thread.load(copy, index).if_else(is_used, fill)),
            None => thread.when(is_used, || thread.store(given, place, thread.load(copy, index))),
        })
    }
}

impl Sequences {
    fn fill_value(&self) -> Result<Option<f64>> {
        // SAFETY: they are the bytes of one element, and outlive the read.
        let read = |bytes: &Vec<u8>| self.data_type.element()?.read(unsafe { Ptr::of(bytes.as_slice()).on_host() });
        self.fill.as_ref().map(read).transpose()
    }
}

life_cycle!(Sequences: cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor);

exports! {
    fn cudnnSetRNNDataDescriptor(
        sequences: Descriptor<Sequences>, data_type: cudnnDataType_t, layout: cudnnRNNDataLayout_t, steps: i32,
        batch: i32, width: i32, lengths: In<i32>, fill: In<u8>,
    ) {
        let shape = [steps, batch, width].map(i64::from);
        Tensor::packed(data_type, CUDNN_TENSOR_NCHW, shape.into())?;
        let (lengths, size) = (lengths.list(batch)?, data_type.element()?.size()?);
        require(lengths.iter().all(|length| (0..=steps).contains(length)))?;
        require(layout.known()? != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED || lengths.iter().rev().is_sorted())?;
        sequences.set(Sequences { data_type, layout, shape, lengths, fill: fill.list(size).ok() })
    }

    fn cudnnGetRNNDataDescriptor(
        sequences: Descriptor<Sequences>, data_type: Out<cudnnDataType_t>, layout: Out<cudnnRNNDataLayout_t>,
        steps: Out<i32>, batch: Out<i32>, width: Out<i32>, room: i32, lengths: Out<i32>, fill: Out<u8>,
    ) {
        let it = sequences.get()?;
        require(room == 0 || i64::from(room) >= it.shape[1])?;
        write_each(&[steps, batch, width], &it.shape).and(data_type.write(it.data_type)).and(layout.write(it.layout))?;
        lengths.offer_all(it.lengths.into_iter().take(room as usize));
        fill.offer_all(it.fill.unwrap_or(vec![0; it.data_type.element()?.size()? as usize]));
        Ok(())
    }
}
