//! What to compute for each element of an array, from the same element of others.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Add, Mul, Sub};
use std::rc::Rc;

use shim::prelude::*;

use crate::view::inner_first;
use crate::{Int, Precision, Real, Thread, View, for_each};

type Value = dyn for<'t> Fn(&Place<'t>) -> Real<'t>;

/// It is computed in double precision if it reads doubles or wide integers, or is stored as such.
#[derive(Clone)]
pub struct Expression {
    value: Rc<Value>,
    /// Those of the arrays that it reads, each once.
    pub(crate) strides: Vec<Vec<i64>>,
    pub(crate) precision: Precision,
}

/// An axis of the kernel's, which may stand for several of the arrays'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: i64,
    /// The arrays' axis whose strides it has.
    pub strides_of: usize,
}

/// The element that a thread is at.
pub(crate) struct Place<'t> {
    thread: &'t Thread,
    axes: Vec<Axis>,
    index: Vec<Int<'t>>,
    /// A part of an expression is computed once, however often it is used.
    known: RefCell<HashMap<usize, Real<'t>>>,
}

impl<'t> Place<'t> {
    pub fn new(thread: &'t Thread, axes: &[Axis], index: &[Int<'t>]) -> Self {
        Self { thread, axes: axes.into(), index: index.into(), known: RefCell::default() }
    }

    /// With the kernel's axes.
    fn view(&self, view: &View) -> View {
        View { strides: self.axes.iter().map(|axis| view.strides[axis.strides_of]).collect(), ..*view }
    }

    pub fn evaluate(&self, expression: &Expression) -> Real<'t> {
        let key = Rc::as_ptr(&expression.value).addr();
        let known = self.known.borrow().get(&key).copied();
        let value = known.unwrap_or_else(|| (expression.value)(self));
        *self.known.borrow_mut().entry(key).or_insert(value)
    }
}

impl Expression {
    fn new(strides: Vec<Vec<i64>>, value: impl for<'t> Fn(&Place<'t>) -> Real<'t> + 'static) -> Self {
        Self { value: Rc::new(value), strides, precision: Precision::Single }
    }

    pub fn constant(value: f64) -> Self {
        Self::new(Vec::new(), move |place| place.thread.real(value))
    }

    pub(crate) fn load(view: View) -> Self {
        let precision = Precision::of(view.element);
        Self::new(vec![view.strides.clone()], move |place| place.thread.load(&place.view(&view), &place.index))
            .at_least(precision)
    }

    /// The element's offset in an array with these strides.
    pub fn offset(strides: Vec<i64>) -> Self {
        Self::new(vec![strides.clone()], move |place| {
            let steps = place.index.iter().zip(&place.axes).map(|(&at, axis)| at * strides[axis.strides_of]);
            steps.fold(place.thread.int(0), Add::add).to_real()
        })
    }

    pub fn at_least(self, precision: Precision) -> Self {
        Self { precision: self.precision.max(precision), ..self }
    }

    /// A function of the values of several.
    pub fn of<const N: usize>(
        operands: [Self; N],
        function: impl for<'t> Fn([Real<'t>; N]) -> Real<'t> + 'static,
    ) -> Self {
        let (mut strides, mut precision) = (Vec::new(), Precision::Single);
        for operand in &operands {
            precision = precision.max(operand.precision);
            let new: Vec<_> = operand.strides.iter().filter(|own| !strides.contains(*own)).cloned().collect();
            strides.extend(new);
        }
        Self::new(strides, move |place| function(operands.each_ref().map(|it| place.evaluate(it)))).at_least(precision)
    }

    pub fn map(self, function: impl for<'t> Fn(Real<'t>) -> Real<'t> + 'static) -> Self {
        Self::of([self], move |[x]| function(x))
    }

    /// With a factor of 0 nothing is read.
    pub fn times(self, factor: f64) -> Self {
        match factor {
            0.0 => Self::constant(0.0),
            1.0 => self,
            _ => self.map(move |x| x * factor),
        }
    }

    pub fn relu(self) -> Self {
        self.map(|x| x.max(0.0))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Expression {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::of([self, other], |[x, y]| x.$method(y))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul);

/// A kernel that stores an expression.
pub(crate) struct Assignment<'a> {
    target: &'a View,
    expression: Expression,
    axes: Vec<Axis>,
}

impl<'a> Assignment<'a> {
    pub fn new(target: &'a View, shape: &[i64], expression: Expression) -> Self {
        let strides: Vec<_> = [&target.strides].into_iter().chain(&expression.strides).map(Vec::as_slice).collect();
        Self { target, axes: axes(shape, &strides), expression: expression.at_least(Precision::of(target.element)) }
    }

    pub fn shape(&self) -> Vec<i64> {
        self.axes.iter().map(|axis| axis.size).collect()
    }

    pub fn precision(&self) -> Precision {
        self.expression.precision
    }

    pub fn work<'t>(&self, thread: &'t Thread, index: &[Int<'t>]) {
        let place = Place::new(thread, &self.axes, index);
        thread.store(&place.view(self.target), index, place.evaluate(&self.expression));
    }
}

impl View {
    /// Computes `expression` for every index within `shape`, and stores it here. It may read this very view.
    pub fn assign(&self, stream: Stream, shape: &[i64], expression: Expression) -> Result {
        crate::launch::count(shape)?;
        let it = Assignment::new(self, shape, expression);
        for_each(stream, &it.shape(), it.precision(), |thread, index| it.work(thread, index))
    }
}

/// In the order of the first strides, so that neighbouring threads touch neighbouring elements. Axes that continue each
/// other in every array are joined, which saves a division each.
pub(crate) fn axes(shape: &[i64], strides: &[&[i64]]) -> Vec<Axis> {
    let mut axes: Vec<Axis> = Vec::new();
    for axis in inner_first(shape, strides.first().copied()) {
        let continues = |inner: &Axis| strides.iter().all(|it| it[axis] == it[inner.strides_of] * inner.size);
        match axes.last_mut() {
            Some(inner) if continues(inner) => inner.size *= shape[axis],
            _ => axes.push(Axis { size: shape[axis], strides_of: axis }),
        }
    }
    axes.reverse();
    axes
}

#[cfg(test)]
mod tests {
    #[test]
    fn axes_are_joined_only_where_every_array_allows() {
        let (shape, packed) = (&[2, 3, 1, 5], &[15, 5, 5, 1][..]);
        let sizes = |strides: &[&[i64]]| super::axes(shape, strides).iter().map(|axis| axis.size).collect::<Vec<_>>();
        assert_eq!(sizes(&[packed, packed]), [30]);
        assert_eq!(sizes(&[packed, &[0, 1, 0, 0]]), [2, 3, 5]);
        assert_eq!(sizes(&[packed, &[0, 5, 5, 1]]), [2, 15]);
        assert_eq!(sizes(&[&[15, 1, 15, 3], packed]), [2, 5, 3]);
    }
}
