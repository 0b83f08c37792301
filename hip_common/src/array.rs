//! Typed, shaped arrays in memory that the GPU can reach.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{Buffer, CachingAllocator, Device, Error, Pattern, Registration, Result, Stream};

/// A dense, row-major array over a reference-counted buffer. Clones and views share the buffer.
///
/// Work on the device is queued on the stream that a method is given; transfers to and from the host also wait for
/// it. Dropping the last reference waits for the device, unless [`Self::free_on`] was used.
///
/// ```no_run
/// # use hip_common::*;
/// # fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
/// let device = load()?.devices[0];
/// let stream = Stream::new(device, Priority::Normal)?;
/// let allocator = CachingAllocator::new(device, MemoryKind::Device, 64 << 20);
///
/// let matrix = DeviceArray::<f32>::new(&allocator, &[3, 2])?;
/// matrix.fill(0.0, &stream)?;
/// matrix.rows(1..2)?.copy_from_host(&[1.0, 2.0], &stream)?;
/// assert_eq!(matrix.to_vec(&stream)?, [0.0, 0.0, 1.0, 2.0, 0.0, 0.0]);
/// matrix.free_on(&stream)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct DeviceArray<T> {
    storage: Arc<Storage>,
    address: u64,
    shape: Vec<usize>,
    element: PhantomData<T>,
}

#[derive(Debug)]
enum Storage {
    Owned(Buffer),
    /// The registration must go before the memory.
    Host {
        _registration: Registration,
        _memory: Box<dyn std::any::Any + Send + Sync>,
    },
    Foreign,
}

fn byte_size<T>(shape: &[usize]) -> Result<usize> {
    shape.iter().try_fold(size_of::<T>(), |size, &n| size.checked_mul(n)).ok_or(Error::OutOfRange)
}

impl<T: Pod + Send + Sync> DeviceArray<T> {
    /// An array whose contents are not set.
    pub fn new(allocator: &Arc<CachingAllocator>, shape: &[usize]) -> Result<Self> {
        let buffer = allocator.allocate(byte_size::<T>(shape)?)?;
        Ok(Self::over(buffer.address(), shape, Storage::Owned(buffer)))
    }

    /// A copy of `values`, with one dimension.
    pub fn from_slice(allocator: &Arc<CachingAllocator>, values: &[T], stream: &Stream) -> Result<Self> {
        let array = Self::new(allocator, &[values.len()])?;
        array.copy_from_host(values, stream)?;
        Ok(array)
    }

    /// Lets the device use host memory in place, without a copy.
    pub fn wrap_host(device: Device, mut values: Vec<T>) -> Result<Self> {
        let (address, size) = (values.as_mut_ptr() as u64, size_of_val(values.as_slice()));
        // SAFETY: the storage owns the vector, whose elements stay in place, and drops the registration first.
        let registration = unsafe { Registration::new(device, address, size) }?;
        let (address, shape) = (registration.device_address(), [values.len()]);
        let storage = Storage::Host { _registration: registration, _memory: Box::new(values) };
        Ok(Self::over(address, &shape, storage))
    }

    /// An array over memory that somebody else frees.
    ///
    /// # Safety
    /// The range lies within one of HIP's allocations for as long as the array, its views and their work exist.
    pub unsafe fn wrap_foreign(address: u64, shape: &[usize]) -> Result<Self> {
        byte_size::<T>(shape)?;
        Ok(Self::over(address, shape, Storage::Foreign))
    }

    fn over(address: u64, shape: &[usize], storage: Storage) -> Self {
        Self { storage: Arc::new(storage), address, shape: shape.to_vec(), element: PhantomData }
    }

    /// Where kernels find the first element.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements from `offset` on, seen in another shape.
    pub fn view(&self, offset: usize, shape: &[usize]) -> Result<Self> {
        let (start, size) = (byte_size::<T>(&[offset])?, byte_size::<T>(shape)?);
        if start.saturating_add(size) > self.size() {
            return Err(Error::OutOfRange);
        }
        Ok(Self { address: self.address + start as u64, shape: shape.to_vec(), ..self.clone() })
    }

    /// A range of the first dimension.
    pub fn rows(&self, range: Range<usize>) -> Result<Self> {
        match self.shape.split_first() {
            Some((&count, row)) if range.start <= range.end && range.end <= count => {
                let offset = range.start * row.iter().product::<usize>();
                self.view(offset, &[&[range.len()], row].concat())
            }
            _ => Err(Error::OutOfRange),
        }
    }

    pub fn fill(&self, value: T, stream: &Stream) -> Result<()> {
        if self.size() == 0 {
            return Ok(());
        }
        let bytes = bytemuck::bytes_of(&value);
        let pattern = match *bytes {
            [first, ..] if bytes.iter().all(|&byte| byte == first) => Pattern::U8(first),
            [a, b] => Pattern::U16(u16::from_ne_bytes([a, b])),
            [a, b, c, d] => Pattern::U32(u32::from_ne_bytes([a, b, c, d])),
            _ => return self.fill_by_doubling(value, stream),
        };
        // SAFETY: the range is this array's, and its buffer waits for the work when it is dropped.
        unsafe { stream.fill(self.used(), pattern, self.size() / pattern.size()) }
    }

    fn fill_by_doubling(&self, value: T, stream: &Stream) -> Result<()> {
        self.view(0, &[1])?.copy_from_host(&[value], stream)?;
        let mut done = 1;
        while done < self.len() {
            let shape = [done.min(self.len() - done)];
            self.view(done, &shape)?.copy_from(&self.view(0, &shape)?, stream)?;
            done *= 2;
        }
        Ok(())
    }

    /// Moves to a new buffer of another shape, which starts with as many of the elements as fit.
    /// Other views keep the old buffer.
    pub fn resize(&mut self, allocator: &Arc<CachingAllocator>, shape: &[usize], stream: &Stream) -> Result<()> {
        let resized = Self::new(allocator, shape)?;
        let kept = [self.len().min(resized.len())];
        resized.view(0, &kept)?.copy_from(&self.view(0, &kept)?, stream)?;
        let old = std::mem::replace(self, resized);
        if Arc::strong_count(&old.storage) == 1 { old.free_on(stream) } else { Ok(()) }
    }

    /// Copies an array with as many elements.
    pub fn copy_from(&self, source: &Self, stream: &Stream) -> Result<()> {
        // SAFETY: the ranges are the arrays', and their buffers wait for the work when they are dropped.
        unsafe { self.transfer(self.used(), source.used(), source.len(), stream) }
    }

    /// Copies a slice with as many elements, and waits for the stream.
    pub fn copy_from_host(&self, source: &[T], stream: &Stream) -> Result<()> {
        // SAFETY: the slice outlives the wait below.
        unsafe { self.transfer(self.used(), source.as_ptr() as u64, source.len(), stream) }?;
        stream.synchronize()
    }

    /// Sets the elements from the calling thread. It fails unless the array has a buffer of pinned or managed memory.
    pub fn write_in_place(&self, source: &[T]) -> Result<()> {
        match &*self.storage {
            Storage::Owned(buffer) if source.len() == self.len() => {
                buffer.on_host()?.write((self.address - buffer.address()) as usize, bytemuck::cast_slice(source))
            }
            _ => Err(Error::OutOfRange),
        }
    }

    /// Copies into a slice with as many elements, and waits for the stream.
    pub fn copy_to_host(&self, target: &mut [T], stream: &Stream) -> Result<()> {
        // SAFETY: the slice outlives the wait below, and any bytes are a valid `T`.
        unsafe { self.transfer(target.as_mut_ptr() as u64, self.used(), target.len(), stream) }?;
        stream.synchronize()
    }

    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        self.copy_to_host(&mut values, stream)?;
        Ok(values)
    }

    /// Drops the array without a wait. All work on its buffer must be on `stream` by now, or ordered before that.
    /// When the last view is gone, the allocator hands the buffer out again behind that work.
    pub fn free_on(self, stream: &Stream) -> Result<()> {
        match &*self.storage {
            Storage::Owned(buffer) => buffer.release_after(stream),
            Storage::Host { .. } | Storage::Foreign => Ok(()),
        }
    }

    fn size(&self) -> usize {
        self.len() * size_of::<T>()
    }

    /// The address, for new work that an earlier `free_on` of another view did not know of.
    fn used(&self) -> u64 {
        if let Storage::Owned(buffer) = &*self.storage {
            buffer.keep();
        }
        self.address
    }

    /// # Safety
    /// One address is this array's, and the other has `count` elements until the copy is complete.
    unsafe fn transfer(&self, target: u64, source: u64, count: usize, stream: &Stream) -> Result<()> {
        match self.size() {
            _ if count != self.len() => Err(Error::OutOfRange),
            0 => Ok(()),
            // SAFETY: the caller's contract.
            size => unsafe { stream.copy(target, source, size) },
        }
    }
}
