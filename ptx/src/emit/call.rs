//! Calls. Each argument and result is passed by value as a whole number of words, whatever PTX declares it as.

use super::emitter::{passed_type, structure};
use super::{Emitter, Module, rays};
use crate::abi::FaultKind;
use crate::ir::{FunctionId, Instruction, Operand, OperandKind, Position, Space, Value};
use crate::llvm::{Builder, I1, I32, I64, IntoVal, Ty, Val, list};
use crate::target::linkage::{self, Ties};
use crate::{Block, runtime};

/// The results, then whether the thread has exited if it can.
fn result_types(module: &Module, function: FunctionId) -> Vec<Ty> {
    let results = module.linked.functions[function].signature.results.iter().map(|words| passed_type(*words));
    results.chain(module.program.may_exit(function).then_some(I1)).collect()
}

/// The address saves each use of a variable a load. It is a number, since LLVM would pass what a pointer points to, in
/// vector registers.
pub fn takes_device_block(module: &Module, function: FunctionId) -> bool {
    module.program.callees_use_device_block
        && module.linked.is_users(function)
        && function != module.program.kernel().id
}

/// The function's result type and name, with its parameters or arguments. Before them come those that it takes of the
/// kernel's `arguments` and the `device_block`.
fn applied(module: &Module, function: FunctionId, arguments: Val, device_block: Option<Val>, rest: &[Val]) -> String {
    let uniform =
        [(module.ties(function) != Some(Ties::Free)).then_some(arguments), device_block].into_iter().flatten();
    let uniform = uniform.map(|value| format!("{} {} {value:#}", value.ty, module.target.uniform_parameter()));
    let (result, name) = (structure(&result_types(module, function)), module.function_name(function));
    format!("{result} @\"{name}\"({})", list(uniform.chain(rest.iter().map(Val::to_string))))
}

/// The signature of a part.
pub fn declared(module: &Module, function: FunctionId) -> String {
    let (names, words) = (Builder::default(), &module.linked.functions[function].signature.parameters);
    let parameters: Vec<_> = words.iter().map(|words| names.fresh(passed_type(*words))).collect();
    let device_block = takes_device_block(module, function).then(|| names.fresh(I64));
    applied(module, function, names.fresh(module.target.pointer(Space::Param)), device_block, &parameters)
}

/// Puts the arguments where the body finds them, and returns the function's signature.
pub fn enter(e: &Emitter) -> String {
    let function = e.function;
    let parameters: Vec<_> =
        function.parameters.iter().map(|parameter| e.fresh(passed_type(function.words(parameter)))).collect();
    for (operand, value) in function.parameters.iter().zip(&parameters) {
        unpack(e, operand, *value);
    }
    let is_out_of_line =
        !e.module.linked.is_users(function.id) && runtime::OUT_OF_LINE.contains(&function.name.as_str());
    let signature = applied(e.module, function.id, e.arguments, e.device_block, &parameters);
    match e.module.ties(function.id) {
        Some(ties) => linkage::definition(&signature, ties, e.module.max_threads()),
        None => format!("internal {signature}{}", if is_out_of_line { " noinline" } else { "" }),
    }
}

pub fn results(e: &Emitter) -> Vec<Val> {
    e.function.results.iter().map(|result| pack(e, result)).collect()
}

fn pack(e: &Emitter, operand: &Operand) -> Val {
    let ty = passed_type(e.function.words(operand));
    match (operand.kind, operand.parts[0]) {
        (OperandKind::Contents, Value::Variable(variable, _)) => e.load(ty, e.variable(variable), 4),
        _ => e.bitcast(e.unsigned(e.join(&e.read_parts(operand)), Ty::int(ty.bits())), ty),
    }
}

fn unpack(e: &Emitter, operand: &Operand, value: Val) {
    match (operand.kind, operand.parts[0]) {
        (OperandKind::Contents, Value::Variable(variable, _)) => e.store(value, e.variable(variable), 4),
        _ => {
            let whole = e.unsigned(e.bits(value), Ty::int(operand.ty.bits() * operand.parts.len() as u32));
            e.write_parts(operand, &e.split(whole, operand.ty.bits()));
        }
    }
}

pub fn call(e: &Emitter, instruction: &Instruction) {
    let callee = instruction.callee().expect("a pass has made every call direct");
    let arguments: Vec<_> = instruction.inputs[1..].iter().map(|argument| pack(e, argument)).collect();
    let results = rays::replace_call(e, callee, &arguments).unwrap_or_else(|| e.invoke(callee, &arguments));
    for (operand, value) in instruction.outputs.iter().zip(results) {
        unpack(e, operand, value);
    }
}

impl Emitter<'_> {
    fn invoke(&self, function: FunctionId, arguments: &[Val]) -> Vec<Val> {
        self.module.used.borrow_mut().callees.push(function);
        let types = result_types(self.module, function);
        let device_block = takes_device_block(self.module, function)
            .then(|| self.device_block.unwrap_or_else(|| self.bits(self.block(Block::Device))));
        let call = format!("call {}", applied(self.module, function, self.arguments, device_block, arguments));
        if types.is_empty() {
            self.line(format_args!("{call}"));
            return Vec::new();
        }
        let mut results = self.values(&types, format_args!("{call}"));
        if let Some(has_exited) = results.pop_if(|_| self.module.program.may_exit(function)) {
            self.leave_if(has_exited);
        }
        results
    }

    /// Calls a function of `runtime/`. The arguments go as their bits, and the results come back as integers.
    pub fn routine(&self, name: &str, arguments: &[Val]) -> Vec<Val> {
        let function = self.module.linked.routine(name).expect("the runtime has every routine that the emitter names");
        let parameters = &self.module.linked.functions[function].signature.parameters;
        let pass = |(argument, words): (&Val, &u32)| {
            self.bitcast(self.unsigned(self.bits(*argument), Ty::int(32 * words)), passed_type(*words))
        };
        self.invoke(function, &arguments.iter().zip(parameters).map(pass).collect::<Vec<_>>())
    }

    /// Notes a fault for the driver, and stops the thread.
    pub fn fault(&self, kind: FaultKind, position: Position) {
        let (line, _) = self.module.linked.sources[position.unit].line(position.at as usize);
        self.routine("fault", &[(kind as u32).of(I32), line.of(I32)]);
    }
}

/// In the runtime's own units, `trap` only stops the thread.
pub fn trap(e: &Emitter, instruction: &Instruction) {
    if e.module.linked.sources[instruction.position.unit].is_runtime {
        e.target.stop(e);
    } else {
        e.fault(FaultKind::Trap, instruction.position);
    }
}
