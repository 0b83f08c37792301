//! Comparing one buffer, element by element.

use std::fmt;
use std::ops::Range;

use ptx::Element;

use super::meaning::Segment;

/// The cells of a buffer's map.
const MAP_CELLS: u64 = 512;

const ELEMENTS: [(&str, Element); 12] = [
    ("u8", Element::Unsigned(1)),
    ("u16", Element::Unsigned(2)),
    ("u32", Element::Unsigned(4)),
    ("u64", Element::Unsigned(8)),
    ("s8", Element::Signed(1)),
    ("s16", Element::Signed(2)),
    ("s32", Element::Signed(4)),
    ("s64", Element::Signed(8)),
    ("f16", Element::F16),
    ("bf16", Element::Bf16),
    ("f32", Element::F32),
    ("f64", Element::F64),
];

pub fn parse_element(name: &str) -> Option<Element> {
    ELEMENTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, element)| element)
}

fn element_name(element: Element) -> &'static str {
    ELEMENTS.iter().find(|(_, known)| *known == element).map_or("?", |(name, _)| name)
}

/// Two floats are equal if they are within any one of these. Integers must be the same, and any NaN equals another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// Steps between neighbouring numbers.
    pub ulp: u64,
    /// A share of the expected value.
    pub relative: f64,
    pub absolute: f64,
}

#[derive(Clone, Debug)]
pub struct BufferDifference {
    /// As recorded.
    pub address: u64,
    pub size: u64,
    /// The argument or variable of the first difference.
    pub role: String,
    pub element: Element,
    /// The first element that differs, counted from where the argument points.
    pub index: u64,
    /// Its offset in the buffer.
    pub offset: u64,
    pub expected: String,
    pub found: String,
    pub count: u64,
    /// The largest errors: absolute, and for floats in ULP.
    pub largest: f64,
    pub largest_ulp: u64,
    /// For equal parts of the buffer, the bytes in elements that differ.
    pub map: Vec<u64>,
}

impl BufferDifference {
    /// The bytes that a cell of the map stands for.
    pub fn cell_size(&self) -> u64 {
        self.size.div_ceil(MAP_CELLS).next_multiple_of(self.element.size() as u64)
    }
}

impl fmt::Display for BufferDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { address, role, index, offset, expected, found, count, largest, .. } = self;
        let element = element_name(self.element);
        write!(
            f,
            "{role}, buffer {address} ({address:#x}), {element} element {index} (byte {offset}): expected {expected}, found {found}; "
        )?;
        write!(f, "{count} element{}, largest error ", if *count == 1 { " differs" } else { "s differ" })?;
        if self.element.is_float() {
            write!(f, "{largest:.3e} ({} ULP)", self.largest_ulp)
        } else {
            write!(f, "{largest}")
        }
    }
}

/// Takes a buffer's two versions a piece at a time.
pub struct Comparison {
    address: u64,
    size: u64,
    segments: Vec<Segment>,
    tolerance: Tolerance,
    offset: u64,
    found: Option<BufferDifference>,
}

impl Comparison {
    pub fn new(address: u64, size: u64, segments: Vec<Segment>, tolerance: Tolerance) -> Self {
        Comparison { address, size, segments, tolerance, offset: 0, found: None }
    }

    /// The address of the next piece.
    pub fn position(&self) -> u64 {
        self.address.wrapping_add(self.offset)
    }

    /// `matters` gets the range of each element of the piece that differs, and may excuse it.
    pub fn feed(&mut self, expected: &[u8], found: &[u8], matters: impl Fn(Range<usize>) -> bool) {
        let mut at = if expected == found { expected.len() } else { 0 };
        while let Some(skipped) = expected[at..].iter().zip(&found[at..]).position(|(a, b)| a != b) {
            let offset = self.offset + (at + skipped) as u64;
            let segment = self.segments.partition_point(|segment| segment.start <= offset) - 1;
            let Segment { start, element, .. } = self.segments[segment];
            let into_element = ((offset - start) % element.size() as u64) as usize;
            let whole = (at + skipped).checked_sub(into_element).map(|first| first..first + element.size());
            // What is left of an element at the end of a buffer is compared as bytes.
            let (range, element) = match whole.filter(|whole| whole.end <= expected.len()) {
                Some(whole) => (whole, element),
                None => (at + skipped..at + skipped + 1, Element::Unsigned(1)),
            };
            at = range.end;
            if matters(range.clone()) {
                let [a, b] = [expected, found].map(|bytes| Number::new(element, &bytes[range.clone()]));
                self.judge(segment, self.offset + range.start as u64, a, b);
            }
        }
        self.offset += expected.len() as u64;
    }

    pub fn finish(self) -> Option<BufferDifference> {
        self.found
    }

    fn judge(&mut self, segment: usize, offset: u64, expected: Number, found: Number) {
        let (element, Tolerance { ulp, relative, absolute }) = (expected.element, self.tolerance);
        let (a, b) = (expected.value(), found.value());
        let steps = expected.rank().abs_diff(found.rank()).try_into().unwrap_or(u64::MAX);
        let error = if element.is_float() { (a - b).abs() } else { steps as f64 };
        let is_close =
            a.is_finite() && b.is_finite() && (steps <= ulp || error <= absolute || error <= relative * a.abs());
        if element.is_float() && (is_close || (a.is_nan() && b.is_nan())) {
            return;
        }
        let Segment { start, role, .. } = &self.segments[segment];
        let difference = self.found.get_or_insert_with(|| BufferDifference {
            address: self.address,
            size: self.size,
            role: role.clone(),
            element,
            index: (offset - start) / element.size() as u64,
            offset,
            expected: expected.to_string(),
            found: found.to_string(),
            count: 0,
            largest: 0.0,
            largest_ulp: 0,
            map: Vec::new(),
        });
        difference.count += 1;
        difference.largest = difference.largest.max(if error.is_nan() { f64::INFINITY } else { error });
        difference.largest_ulp = difference.largest_ulp.max(steps);
        let cell_size = difference.cell_size();
        difference.map.resize(self.size.div_ceil(cell_size) as usize, 0);
        difference.map[(offset / cell_size) as usize] += element.size() as u64;
    }
}

#[derive(Clone, Copy)]
struct Number {
    element: Element,
    bits: u64,
}

impl Number {
    fn new(element: Element, bytes: &[u8]) -> Number {
        Number { element, bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)) }
    }

    /// Its place among all numbers of its type. Both zeros have the same.
    fn rank(self) -> i128 {
        let (bits, sign) = (i128::from(self.bits), 1 << (8 * self.element.size() - 1));
        match self.element {
            Element::Signed(_) if bits >= sign => bits - 2 * sign,
            float if float.is_float() && bits >= sign => sign - bits,
            _ => bits,
        }
    }

    fn value(self) -> f64 {
        match self.element {
            Element::F16 => half::f16::from_bits(self.bits as u16).into(),
            Element::Bf16 => half::bf16::from_bits(self.bits as u16).into(),
            Element::F32 => f32::from_bits(self.bits as u32).into(),
            Element::F64 => f64::from_bits(self.bits),
            _ => self.rank() as f64,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Element::F64 => write!(f, "{:?}", self.value()),
            float if float.is_float() => write!(f, "{:?}", self.value() as f32),
            _ => write!(f, "{}", self.rank()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(element: Element, expected: &[f32], found: &[f32], tolerance: Tolerance) -> Option<BufferDifference> {
        let [expected, found] =
            [expected, found].map(|values| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        let segments = [0, 4].map(|start| Segment { start, role: format!("from {start}"), element }).to_vec();
        let mut comparison = Comparison::new(0, expected.len() as u64, segments, tolerance);
        expected.chunks(8).zip(found.chunks(8)).for_each(|(a, b)| comparison.feed(a, b, |_| true));
        comparison.finish()
    }

    #[test]
    fn the_first_difference_is_counted_from_its_argument() {
        let found = compare(Element::F32, &[1.0, 2.0, 3.0, 4.0, 5.0], &[1.0, 2.0, 3.0, 4.5, 3.0], Tolerance::default())
            .unwrap();
        assert_eq!(
            (found.role.as_str(), found.index, found.offset, found.count, found.largest),
            ("from 4", 2, 12, 2, 2.0)
        );
        assert_eq!(found.map, [0, 0, 0, 4, 4]);
    }

    #[test]
    fn any_one_tolerance_is_enough_but_only_for_finite_floats() {
        let (none, next) = (Tolerance::default(), 100f32.next_up().next_up());
        let differs = |element, a, b, tolerance| compare(element, &[a], &[b], tolerance).is_some();
        for (enough, too_little) in [
            (Tolerance { ulp: 2, ..none }, Tolerance { ulp: 1, ..none }),
            (Tolerance { relative: 2e-7, ..none }, Tolerance { relative: 1e-7, ..none }),
            (Tolerance { absolute: 2e-5, ..none }, Tolerance { absolute: 1e-5, ..none }),
        ] {
            assert!(!differs(Element::F32, 100.0, next, enough) && differs(Element::F32, 100.0, next, too_little));
            assert!(differs(Element::Unsigned(4), 100.0, next, enough));
        }
        let wide = Tolerance { ulp: u64::MAX, relative: 1e9, absolute: 1e9 };
        assert!(differs(Element::F32, f32::MAX, f32::INFINITY, wide) && differs(Element::F32, f32::NAN, 0.0, wide));
        assert!(!differs(Element::F32, f32::NAN, -f32::NAN, none) && !differs(Element::F32, 0.0, -0.0, none));
    }
}
