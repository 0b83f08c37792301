//! The order among the work that kernels put on their streams. A grid is complete only when all its descendants are.

use std::collections::{HashMap, VecDeque};

use ptx::abi::{DeviceStream, DeviceWork, Request};
use slab::Slab;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Task(usize);

#[derive(Default)]
pub struct Schedule {
    nodes: Slab<Node>,
    ready: VecDeque<usize>,
}

/// Without work it only joins what it waits for. A grid that has run becomes such a node for its children.
#[derive(Default)]
struct Node {
    work: Option<DeviceWork>,
    awaited: usize,
    followers: Vec<usize>,
}

impl Schedule {
    /// With the task of the first grid, which is running.
    pub fn new() -> (Self, Task) {
        let mut schedule = Self::default();
        let first = Task(schedule.nodes.insert(Node::default()));
        (schedule, first)
    }

    /// Work that can be queued behind all that has been finished.
    pub fn next(&mut self) -> Option<(Task, DeviceWork)> {
        loop {
            let index = self.ready.pop_front()?;
            match self.nodes[index].work.take() {
                Some(work) => return Some((Task(index), work)),
                None => self.finish(Task(index)),
            }
        }
    }

    pub fn finish(&mut self, task: Task) {
        for follower in self.nodes.remove(task.0).followers {
            self.nodes[follower].awaited -= 1;
            self.offer(follower);
        }
    }

    /// Takes what grids have asked for, once their own threads have ended. A request names its grid by its place in `parents`.
    pub fn adopt(&mut self, parents: &[Task], requests: Vec<Request>) {
        let mut by_parent = vec![Vec::new(); parents.len()];
        for request in requests {
            if let Some(own) = by_parent.get_mut(request.parent) {
                own.push(request);
            }
        }
        parents.iter().zip(by_parent).for_each(|(parent, requests)| self.adopt_children(parent.0, requests));
    }

    fn adopt_children(&mut self, parent: usize, requests: Vec<Request>) {
        let (tails, others): (Vec<_>, Vec<_>) = requests.into_iter().partition(|it| it.stream == DeviceStream::Tail);
        let (mut streams, mut events, mut children) = (HashMap::new(), HashMap::new(), Vec::new());
        for Request { stream, work, .. } in others {
            let mut before: Vec<_> = streams.get(&stream).copied().into_iter().collect();
            let recorded = match work {
                DeviceWork::Record(event) => Some(event),
                DeviceWork::Wait(event) => {
                    before.extend(events.get(&event));
                    None
                }
                _ => None,
            };
            let child = self.add(Some(work), &before);
            events.extend(recorded.map(|event| (event, child)));
            streams.extend((stream != DeviceStream::FireAndForget).then_some((stream, child)));
            children.push(child);
        }
        let rest = self.add(None, &children);
        let last = tails.into_iter().fold(rest, |last, tail| self.add(Some(tail.work), &[last]));
        self.nodes[last].followers.push(parent);
        self.nodes[parent].awaited = 1;
    }

    fn add(&mut self, work: Option<DeviceWork>, before: &[usize]) -> usize {
        let index = self.nodes.insert(Node { work, awaited: before.len(), followers: Vec::new() });
        before.iter().for_each(|&earlier| self.nodes[earlier].followers.push(index));
        self.offer(index);
        index
    }

    fn offer(&mut self, index: usize) {
        if self.nodes[index].awaited == 0 {
            self.ready.push_back(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: u64, stream: DeviceStream) -> Request {
        Request { parent: 0, stream, work: DeviceWork::Copy(vec![name]) }
    }

    /// The names that run in one round. The one named 1 has children of its own, and so stays open.
    fn round(schedule: &mut Schedule) -> (Vec<u64>, Vec<Task>) {
        let (mut names, mut parents) = (Vec::new(), Vec::new());
        while let Some((task, work)) = schedule.next() {
            let name = if let DeviceWork::Copy(words) = work { words[0] } else { 0 };
            names.extend((name > 0).then_some(name));
            if name == 1 { parents.push(task) } else { schedule.finish(task) }
        }
        (names, parents)
    }

    #[test]
    fn streams_events_and_tails_wait_for_descendants() {
        let (mut schedule, first) = Schedule::new();
        let [one, other] = [16, 17].map(DeviceStream::Ordered);
        let on = |stream, work| Request { parent: 0, stream, work };
        let requests = vec![
            named(6, DeviceStream::Tail),
            named(1, one),
            on(one, DeviceWork::Record(9)),
            named(2, other),
            on(other, DeviceWork::Wait(9)),
            named(5, other),
            named(3, DeviceStream::FireAndForget),
        ];
        schedule.adopt(&[first], requests);
        let (names, parents) = round(&mut schedule);
        assert_eq!(names, [1, 2, 3]);
        schedule.adopt(&parents, vec![named(4, DeviceStream::Tail)]);
        assert_eq!(round(&mut schedule).0, [4, 5, 6]);
        assert!(schedule.nodes.is_empty());
    }
}
