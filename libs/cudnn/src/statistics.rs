//! Normalisation by a mean and a variance over any axes, in any type.

use crate::prelude::*;
use crate::reduction::terms_of;

/// A tensor's shape, and that of its statistics.
#[derive(Clone, Copy)]
pub struct Groups<'a> {
    pub stream: Stream,
    pub shape: &'a [i64],
    pub kept: &'a [i64],
}

/// A mean, and one over the standard deviation. Normalisation by the root mean square has no mean.
#[derive(Clone)]
pub struct Statistics {
    pub mean: Option<Expression>,
    pub inverse: Expression,
}

impl Statistics {
    pub fn new(mean: Option<Expression>, variance: Expression, epsilon: Expression) -> Self {
        Self { mean, inverse: (variance + epsilon).map(|x| x.sqrt().reciprocal()) }
    }

    pub fn normalise(&self, x: Expression) -> Expression {
        centred(x, &self.mean) * self.inverse.clone()
    }
}

fn centred(x: Expression, mean: &Option<Expression>) -> Expression {
    mean.iter().fold(x, |x, mean| x - mean.clone())
}

/// A running statistic after another batch.
pub fn moved_towards(old: Expression, new: Expression, momentum: Expression) -> Expression {
    // With a momentum of 1 the old one may hold NaN.
    Expression::of([old, new, momentum], |[old, new, momentum]| {
        new.if_else(momentum.eq(1.0), old + (new - old) * momentum)
    })
}

/// Each method gives an expression, and puts the arrays that it reads into `memory`.
impl Groups<'_> {
    pub fn sum(self, x: Expression, memory: &mut Vec<Array>) -> Result<Expression> {
        Ok(memory.push_mut(x.reduce(self.stream, self.shape, self.kept, Reduction::Sum)?).load())
    }

    pub fn mean(self, x: Expression, memory: &mut Vec<Array>) -> Result<Expression> {
        let (sum, count) = (self.sum(x, memory)?, self.count());
        Ok(sum.map(move |sum| sum / count))
    }

    pub fn variance(self, x: Expression, mean: &Option<Expression>, memory: &mut Vec<Array>) -> Result<Expression> {
        self.mean(centred(x, mean).map(|x| x * x), memory)
    }

    /// The estimate that running statistics keep.
    pub fn unbiased(self, variance: Expression) -> Expression {
        variance.times(self.count() / (self.count() - 1.0).max(1.0))
    }

    /// That of X, from that of the normalised X.
    pub fn gradient(
        self,
        x: Expression,
        it: &Statistics,
        given: Expression,
        memory: &mut Vec<Array>,
    ) -> Result<Expression> {
        let normal = it.normalise(x);
        let along = self.mean(given.clone() * normal.clone(), memory)?;
        let mean = it.mean.as_ref().map(|_| self.mean(given.clone(), memory)).transpose()?;
        Ok((centred(given, &mean) - normal * along) * it.inverse.clone())
    }

    fn count(self) -> f64 {
        terms_of(self.shape, self.kept) as f64
    }
}
