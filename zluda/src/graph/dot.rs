//! A graph as text for Graphviz.

use super::structure::Graph;
use super::work::Work;
use crate::prelude::*;

/// Any flag turns all details on.
pub fn to_dot(graph: &Graph, flags: u32) -> String {
    let mut text = String::from("digraph dot {\n");
    write(&mut text, graph, flags);
    text + "}\n"
}

fn label(work: &Work, flags: u32) -> String {
    let kind = format!("{:?}", work.kind()).replace("CU_GRAPH_NODE_TYPE_", "");
    let (name, details) = match work {
        Work::Kernel(node) => {
            let (shape, name) = (node.launch.shape, &node.launch.function.view().info().name);
            (
                name.clone(),
                format!("grid {:?}, block {:?}, {} shared bytes", shape.grid, shape.block, shape.dynamic_shared),
            )
        }
        Work::Copy(copy) => {
            let CUDA_MEMCPY3D { WidthInBytes: width, Height: height, Depth: depth, .. } = copy.given;
            (kind, format!("{width} x {height} x {depth} bytes"))
        }
        Work::Fill(fill) => {
            let fill = fill.to_node();
            (kind, format!("{} x {} of {:#x} at {:#x}", fill.width, fill.height, fill.value, fill.dst))
        }
        Work::Record(event) | Work::Wait(event) => (kind, format!("event {:?}", event.handle)),
        Work::Allocate(memory) | Work::Free(memory) => (kind, format!("{:#x}", memory.address())),
        Work::Empty
        | Work::Host(_)
        | Work::Values(_)
        | Work::Semaphores(_)
        | Work::Child(_)
        | Work::Conditional(_)
        | Work::Library(_) => (kind, String::new()),
    };
    if flags == 0 || details.is_empty() { name } else { format!("{name}\n{details}") }
}

fn write(text: &mut String, graph: &Graph, flags: u32) {
    *text += &format!("subgraph \"cluster_{:?}\" {{\n", graph.handle);
    for (handle, node) in &graph.body.lock().nodes {
        // Rust's escapes of quotes, backslashes and line breaks are those of the dot language.
        *text += &format!("\"{handle:?}\" [shape=box, label={:?}];\n", label(&node.work, flags));
        text.extend(node.dependencies.iter().map(|edge| format!("\"{:?}\" -> \"{handle:?}\";\n", edge.node)));
        node.work.owned_graphs().for_each(|child| write(text, &child, flags));
    }
    *text += "}\n";
}
