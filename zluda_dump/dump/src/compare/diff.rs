//! Comparing two dumps of one program, whose addresses differ.

use super::{BufferDifference, Comparison, Meaning, Options, Report, Translation, Verdict};
use crate::format::{IndexEntry, Launch};
use crate::reader::pieces;
use crate::{Dump, Error, RecordedLaunch, Side};

/// Compares the launches in order, with `first` as what is expected. It stops where the two runs part ways.
pub fn diff(first: &Dump, second: &Dump, options: &Options, mut report: impl FnMut(Report)) -> Result<(), Error> {
    for index in 0..first.launches.len().max(second.launches.len()) {
        let mut part = |entry: &IndexEntry, cause: String| {
            report(Report { launch: entry.clone(), verdict: Verdict::Failed(cause) });
            Ok(())
        };
        let (a, b) = match (first.launches.get(index), second.launches.get(index)) {
            (Some(a), Some(b)) if a.name == b.name => (a, b),
            (Some(a), Some(b)) => return part(a, format!("the second dump launches {} here", b.name.escape_debug())),
            (Some(a), None) => return part(a, "the second dump ends before it".into()),
            (None, Some(b)) => return part(b, "the first dump ends before it".into()),
            (None, None) => break,
        };
        let verdict = match (first.launch(a)?, second.launch(b)?) {
            (Some(a), Some(b)) => launches(&a, &b, options)?,
            (None, _) => Verdict::not_recorded(a),
            (_, None) => Verdict::not_recorded(b),
        };
        report(Report { launch: a.clone(), verdict });
    }
    Ok(())
}

fn launches(first: &RecordedLaunch, second: &RecordedLaunch, options: &Options) -> Result<Verdict, Error> {
    let (a, b) = (&first.record, &second.record);
    if a.parameters != b.parameters {
        let cause = format!("it is {} in the first dump and {} in the second", a.parameters, b.parameters);
        return Ok(Verdict::Failed(cause));
    }
    match (first.missing_post(), second.missing_post()) {
        (None, Some(reason)) => return Ok(Verdict::Failed(format!("it has no results in the second dump: {reason}"))),
        (Some(reason), None) => return Ok(Verdict::Failed(format!("it has no results in the first dump: {reason}"))),
        (Some(reason), _) => return Ok(Verdict::Skipped(format!("not compared: {reason}"))),
        (None, None) => {}
    }
    let meaning = Meaning::of(first, options)?;
    let pairs = pair(a, b);
    let (paired_a, paired_b): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    for (which, launch, paired) in [("first", first, paired_a), ("second", second, paired_b)] {
        if let Some(address) = written_without_counterpart(launch, &paired)? {
            let cause =
                format!("in the {which} dump it writes buffer {address}, which has no counterpart in the other");
            return Ok(Verdict::Failed(cause));
        }
    }
    let mut back = Translation::default();
    for &(in_a, in_b) in pairs.iter().filter(|(in_a, _)| a.allocations[in_a].array.is_none()) {
        back.add_range(in_b, b.allocations[&in_b].size, in_a);
    }
    let handles = |launch: &Launch| launch.textures.keys().chain(launch.surfaces.keys()).copied().collect::<Vec<_>>();
    handles(b).into_iter().zip(handles(a)).for_each(|(in_b, in_a)| back.add_handle(in_b, in_a));

    let mut buffers = Vec::new();
    for (in_a, in_b) in pairs {
        let [size, other] = [a.allocations[&in_a].size, b.allocations[&in_b].size];
        if size != other {
            return Ok(Verdict::Failed(format!(
                "buffer {in_a} has {size} bytes in the first dump and {other} in the second"
            )));
        }
        buffers.extend(buffer((first, in_a), (second, in_b), &back, &meaning, options)?);
    }
    Ok(Verdict::of(buffers, [meaning.hints(), changed_scalars(a, b, &meaning)].concat()))
}

/// A variable does not count, since a compiler may drop one that nothing reads.
fn written_without_counterpart(launch: &RecordedLaunch, paired: &[u64]) -> Result<Option<u64>, Error> {
    for address in unpaired(&launch.record, paired) {
        let (mut pre, mut post) = (launch.buffer(Side::Pre, address)?, launch.buffer(Side::Post, address)?);
        for (_, length) in pieces(launch.record.allocations[&address].size) {
            let (mut before, mut after) = (vec![0; length], vec![0; length]);
            pre.read_exact(&mut before)?;
            post.read_exact(&mut after)?;
            if before != after {
                return Ok(Some(address));
            }
        }
    }
    Ok(None)
}

/// Memory that neither launch wrote may differ freely: it is often memory that nothing has set.
fn buffer(
    (first, in_a): (&RecordedLaunch, u64),
    (second, in_b): (&RecordedLaunch, u64),
    back: &Translation,
    meaning: &Meaning,
    options: &Options,
) -> Result<Option<BufferDifference>, Error> {
    let size = first.record.allocations[&in_a].size;
    let mut readers = [
        first.buffer(Side::Pre, in_a)?,
        first.buffer(Side::Post, in_a)?,
        second.buffer(Side::Pre, in_b)?,
        second.buffer(Side::Post, in_b)?,
    ];
    let mut comparison = Comparison::new(in_a, size, meaning.segments(in_a), options.tolerance);
    let mut versions: [Vec<u8>; 4] = Default::default();
    for (offset, length) in pieces(size) {
        for (version, reader) in versions.iter_mut().zip(&mut readers) {
            version.resize(length, 0);
            reader.read_exact(version)?;
        }
        let [a_pre, a_post, b_pre, b_post] = &mut versions;
        if a_post != b_post {
            for bytes in [&mut *b_pre, &mut *b_post] {
                back.apply(in_b.wrapping_add(offset), bytes, |_| false);
            }
        }
        comparison.feed(a_post, b_post, |range| {
            a_pre[range.clone()] != a_post[range.clone()] || b_pre[range.clone()] != b_post[range]
        });
    }
    Ok(comparison.finish())
}

/// The allocations that play the same part: by argument, by variable, and the rest by the order they were reached in.
fn pair(a: &Launch, b: &Launch) -> Vec<(u64, u64)> {
    let by_argument = a.arguments.iter().zip(&b.arguments).flat_map(|(a, b)| {
        a.pointers
            .iter()
            .filter_map(|it| Some((it.allocation, b.pointers.iter().find(|other| other.at == it.at)?.allocation)))
    });
    let by_name = a.globals.iter().filter_map(|(name, &address)| Some((address, *b.globals.get(name)?)));
    let mut pairs: Vec<(u64, u64)> = Vec::new();
    for (in_a, in_b) in by_argument.chain(by_name) {
        if pairs.iter().all(|&(known, _)| known != in_a) {
            pairs.push((in_a, in_b));
        }
    }
    let (paired_a, paired_b): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let mut rest_of_b = unpaired(b, &paired_b);
    for in_a in unpaired(a, &paired_a) {
        // A stale pointer in unused memory can lead one run to a buffer that the other does not reach.
        let same_size = rest_of_b.iter().position(|in_b| b.allocations[in_b].size == a.allocations[&in_a].size);
        pairs.extend(same_size.map(|index| (in_a, rest_of_b.remove(index))));
    }
    pairs
}

/// The allocations that are neither in `paired` nor variables, in the order in which they were reached.
fn unpaired(launch: &Launch, paired: &[u64]) -> Vec<u64> {
    let mut addresses = launch.addresses_as_reached();
    addresses.retain(|address| !paired.contains(address) && !launch.is_variable(*address));
    addresses
}

fn changed_scalars(a: &Launch, b: &Launch, meaning: &Meaning) -> Vec<String> {
    let both = a.arguments.iter().zip(&b.arguments).enumerate();
    let is_scalar = |it: &crate::format::Argument| {
        it.size <= 8 && it.pointers.is_empty() && !meaning.is_handle_parameter(it.offset.into())
    };
    both.filter(|(_, (a, b))| is_scalar(a) && a.value != b.value)
        .map(|(index, _)| format!("argument {index} has another value in the second dump"))
        .collect()
}
