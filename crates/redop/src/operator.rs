//! An operator with its Rust types erased: what the runtime plans with and compiles.

use std::any::{TypeId, type_name};

use crate::cuda::hardware::{Operation, finishes_unchanged, hardware_combine, only_counts, switch_operation};
use crate::cuda::module::{Interface, print};
use crate::error::TranslateError;
use crate::interpret::{self, Halt};
use crate::ir::usage::{Part, path_to, reads_param};
use crate::ir::{FunctionId, Module, Role, Type, Value};
use crate::library::traced;
use crate::lower::lower;
use crate::reduction::Description;
use crate::then_map::{self, Mapped, Maps};
use crate::trace::operand::Operand;
use crate::trace::{Fact, Tracer};
use crate::{DeviceValue, Reduction};

/// The pack sizes that `fold` is instantiated for.
pub const FOLD_SIZES: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

#[derive(Clone, Copy)]
pub struct OperatorInfo {
    /// Of the operator and the element type together.
    pub id: TypeId,
    pub type_name: &'static str,
    pub commutative: bool,
    pub exact: bool,
    pub has_fold: bool,
    pub fields_size: usize,
    pub fields_align: usize,
    pub input_size: usize,
    pub acc_size: usize,
    /// Whether the accumulator is no more than one number, which is a sign of a cheap `combine`.
    pub acc_is_scalar: bool,
    pub out_size: usize,
    /// Whether an element, an accumulator or a result holds a table, as only the operator's fields may.
    pub misplaces_table: bool,
    /// The types of the operator, an element, the accumulator and the result.
    pub types: fn() -> [Type; 4],
    /// For `Each(op)`, this gives `op`, whose fields are the same bytes.
    pub of_one_place: fn() -> Option<OperatorInfo>,
    /// Set if it also maps each element.
    map: Option<fn() -> MapInfo>,
    /// The size of a mapped element, or 0.
    pub mapped_size: usize,
    takes_a_sum: bool,
    zeros: fn() -> [Value; 2],
    trace: fn(&Tracer, &[usize]),
}

/// How an operator maps each element.
struct MapInfo {
    mapped: Type,
    zero: Value,
    trace: fn(&Tracer),
}

pub struct OperatorCode {
    /// A namespace with a struct `Code`.
    pub source: String,
    pub can_panic: bool,
}

/// An operator's translation, to be run on the CPU.
pub struct Interpreted {
    module: Module,
    /// `identity`, `lift`, `combine` and `finish`, and then any `fold` for each of [`FOLD_SIZES`].
    roots: Vec<FunctionId>,
}

impl Interpreted {
    /// Calls the method at `position` in that order. For `self` and any other reference, `args` has what it points
    /// to, and is updated.
    ///
    /// # Safety
    ///
    /// Each table in `args` must be one that is still borrowed.
    pub unsafe fn call(&self, position: usize, args: &mut [Value]) -> Result<Value, Halt> {
        interpret::call(&self.module, self.roots[position], args)
    }
}

impl Description for OperatorInfo {
    fn of<T: DeviceValue, Op: Reduction<T>>() -> Self {
        Self::of::<T, Op>()
    }
}

impl OperatorInfo {
    /// The `const` blocks spare a debug build some functions for each operator.
    #[inline]
    pub fn of<T: DeviceValue, Op: Reduction<T>>() -> Self {
        Self {
            id: typeid::of::<(Op, T)>(),
            type_name: type_name::<Op>(),
            commutative: Op::COMMUTATIVE,
            exact: Op::EXACT,
            has_fold: Op::__HAS_FOLD,
            fields_size: const { size_of::<Op>() },
            fields_align: const { align_of::<Op>() },
            input_size: const { size_of::<T>() },
            acc_size: const { size_of::<Op::Acc>() },
            acc_is_scalar: const { size_of::<Op::Acc>() <= align_of::<Op::Acc>() },
            out_size: const { size_of::<Op::Out>() },
            misplaces_table: T::__HOLDS_TABLE || Op::Acc::__HOLDS_TABLE || Op::Out::__HOLDS_TABLE,
            types: || [Op::__type(), T::__type(), Op::Acc::__type(), Op::Out::__type()],
            of_one_place: Op::__of_one_place::<Self>,
            map: None,
            mapped_size: 0,
            takes_a_sum: Op::__TAKES_A_SUM,
            zeros: || [Op::Acc::ZERO.__value(), Op::Out::ZERO.__value()],
            trace: trace::<T, Op>,
        }
    }

    /// The same for an operator that also maps.
    #[inline]
    pub fn of_map<T: DeviceValue, Op: Maps<T>>() -> Self {
        let map = || MapInfo {
            mapped: Mapped::<T, Op>::__type(),
            zero: Mapped::<T, Op>::ZERO.__value(),
            trace: |tracer| {
                then_map::map::call::<T, Op, _>(traced(), tracer);
            },
        };
        let reduction = Self::of::<T, Op>();
        Self {
            misplaces_table: reduction.misplaces_table || Mapped::<T, Op>::__HOLDS_TABLE,
            map: Some(map),
            mapped_size: const { size_of::<Mapped<T, Op>>() },
            ..reduction
        }
    }

    /// The operator's type as a user would write it, without module paths. A closure goes by its file and line.
    pub fn name(&self) -> String {
        let mut type_name = self.type_name.to_owned();
        if type_name.contains("{{closure}}") {
            name_closures(&(self.types)()[0], &mut type_name);
        }
        let is_path = |letter: char| letter.is_alphanumeric() || "_:{}".contains(letter);
        let words = type_name.split_inclusive(|letter| !is_path(letter));
        words.map(|word| word.rsplit("::").next().unwrap_or(word)).collect()
    }

    /// `fold_sizes` are from [`FOLD_SIZES`]. They are ignored if the operator has no `fold` of its own.
    pub fn translate(&self, namespace: &str, fold_sizes: &[usize]) -> Result<OperatorCode, TranslateError> {
        let refusal = |problem| TranslateError { function: self.name(), problem };
        if self.misplaces_table {
            return Err(refusal(
                "a `Table` can be a field, but not in an element, an accumulator or a result".into(),
            ));
        }
        let fold_sizes = if self.has_fold { fold_sizes } else { &[] };
        let map = self.map.map(|describe| describe());
        let (module, mut roots) = traced_module(|tracer| {
            (self.trace)(tracer, fold_sizes);
            map.iter().for_each(|map| (map.trace)(tracer));
        })?;
        let can_panic = roots.iter().any(|root| module.functions[root.0].can_panic);
        let map_root = roots.pop_if(|_| map.is_some());
        let [fields, input, acc, out] = (self.types)();
        self.check_signatures(&module, &roots, fold_sizes)?;

        let names = ["identity", "lift", "combine", "finish"].into_iter().chain(std::iter::repeat("fold"));
        let mut interface = Interface {
            aliases: vec![("Fields", &fields), ("In", &input), ("Acc", &acc), ("Out", &out)],
            flags: vec![
                ("commutative", self.commutative.to_string()),
                ("can_panic", can_panic.to_string()),
                ("hardware_combine", hardware_combine(&module, roots[2]).unwrap_or(0).to_string()),
            ],
            // What a call that panicked leaves behind. Zero bytes are not a value of every enum.
            constants: match can_panic.then(self.zeros) {
                Some([zero_acc, zero_out]) => {
                    vec![("zero_acc", &acc, zero_acc), ("zero_out", &out, zero_out)]
                }
                None => Vec::new(),
            },
            entries: names.zip(roots).collect(),
        };
        if let Some((map, root)) = map.as_ref().zip(map_root) {
            interface.aliases.push(("Mapped", &map.mapped));
            interface.constants.extend(can_panic.then(|| ("zero_mapped", &map.mapped, map.zero.clone())));
            interface.entries.push(("map", root));
        }
        Ok(OperatorCode { source: print(&module, namespace, &interface).map_err(refusal)?, can_panic })
    }

    pub fn interpreted(&self) -> Result<Interpreted, TranslateError> {
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &FOLD_SIZES))?;
        self.check_signatures(&module, &roots, if self.has_fold { &FOLD_SIZES } else { &[] })?;
        Ok(Interpreted { module, roots })
    }

    /// Whether the result can depend on the elements' indices. If not, a commutative operator can be given
    /// its elements in the order of memory.
    pub fn reads_indices(&self) -> Result<bool, TranslateError> {
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &FOLD_SIZES))?;
        let takes_index = roots.iter().enumerate().filter(|(position, _)| *position == 1 || *position > 3);
        Ok(takes_index
            .map(|(_, root)| *root)
            .any(|root| reads_param(&module, root, module.functions[root.0].param_count - 1, &[])))
    }

    /// Whether `finish` looks at its count.
    pub fn reads_count(&self) -> Result<bool, TranslateError> {
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &[]))?;
        Ok(roots.get(3).is_none_or(|&finish| reads_param(&module, finish, 2, &[])))
    }

    /// Whether the accumulator is nothing but the number of elements.
    pub fn only_counts(&self) -> bool {
        traced_module(|tracer| (self.trace)(tracer, &[])).is_ok_and(|(module, roots)| {
            matches!(roots[..], [_, lift, combine, _] if only_counts(&module, lift, combine))
        })
    }

    /// Whether the reduction looks at the part of an element that has these bytes.
    pub fn reads_part(&self, offset: usize, bytes: usize) -> Result<bool, TranslateError> {
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &FOLD_SIZES))?;
        let path = path_to(&(self.types)()[1], offset, bytes);
        let in_pack = [&[Part::Item], &path[..]].concat();
        let mut folds = roots.iter().skip(4);
        Ok(roots.get(1).is_none_or(|&lift| reads_param(&module, lift, 1, &path))
            || folds.any(|&fold| reads_param(&module, fold, 2, &in_pack)))
    }

    /// What a multicast switch can do in place of the operator's `lift` and `combine`.
    pub fn switch_operation(&self) -> Option<Operation> {
        if self.takes_a_sum {
            return Some(Operation::Add);
        }
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &[])).ok()?;
        switch_operation(&module, &(self.types)()[1], roots.get(1..)?.try_into().ok()?)
    }

    /// The same, if that is all that the operator does.
    pub fn whole_operation(&self) -> Option<Operation> {
        let (module, roots) = traced_module(|tracer| (self.trace)(tracer, &[])).ok()?;
        self.switch_operation().filter(|_| finishes_unchanged(&module, roots[3]))
    }

    /// Kernels read and write memory as these types, so a hand-written impl must not swap in other code.
    fn check_signatures(
        &self,
        module: &Module,
        roots: &[FunctionId],
        fold_sizes: &[usize],
    ) -> Result<(), TranslateError> {
        let [fields, input, acc, out] = (self.types)();
        let (this, index) = (Type::Ref(fields.into()), u64::__device_type());
        let mut expected = vec![
            (vec![this.clone()], acc.clone()),
            (vec![this.clone(), input.clone(), index.clone()], acc.clone()),
            (vec![this.clone(), acc.clone(), acc.clone()], acc.clone()),
            (vec![this.clone(), acc.clone(), index.clone()], out),
        ];
        expected.extend(fold_sizes.iter().map(|&size| {
            let pack = Type::Array(input.clone().into(), size);
            (vec![this.clone(), Type::Ref(acc.clone().into()), pack, index.clone()], Type::unit())
        }));
        let found = roots.iter().map(|root| {
            let function = &module.functions[root.0];
            let params = function.locals[..function.param_count].iter().map(|param| param.ty.clone());
            (params.collect::<Vec<_>>(), function.result.clone())
        });
        if found.eq(expected) {
            return Ok(());
        }
        Err(TranslateError {
            function: self.name(),
            problem: "its `impl` was not made by `#[reduction_op]`".into(),
        })
    }
}

fn trace<T: DeviceValue, Op: Reduction<T>>(tracer: &Tracer, fold_sizes: &[usize]) {
    let op = Op::ZERO;
    op.identity_marked_device_fn(traced(), tracer);
    op.lift_marked_device_fn(traced(), tracer);
    op.combine_marked_device_fn(traced(), tracer);
    op.finish_marked_device_fn(traced(), tracer);
    if Op::__HAS_FOLD {
        fn fold<T: DeviceValue, Op: Reduction<T>, const N: usize>(tracer: &Tracer) {
            Op::ZERO.fold_marked_device_fn::<N, _>(traced(), tracer);
        }
        for size in fold_sizes {
            match size {
                1 => fold::<T, Op, 1>(tracer),
                2 => fold::<T, Op, 2>(tracer),
                4 => fold::<T, Op, 4>(tracer),
                8 => fold::<T, Op, 8>(tracer),
                16 => fold::<T, Op, 16>(tracer),
                32 => fold::<T, Op, 32>(tracer),
                64 => fold::<T, Op, 64>(tracer),
                _ => {}
            }
        }
    }
}

fn traced_module(trace: impl FnOnce(&Tracer)) -> Result<(Module, Vec<FunctionId>), TranslateError> {
    let tracer = Tracer::default();
    trace(&tracer);
    let (functions, roots) = tracer.finish()?;
    let (module, ids) = lower(&functions)?;
    let roots = roots.into_iter().filter_map(|root| match root {
        Fact::Function(position) => ids[position],
        _ => None,
    });
    Ok((module, roots.collect()))
}

/// Replaces the name of each closure's type. Two in one function have the same name, and are taken in order.
fn name_closures(ty: &Type, name: &mut String) {
    match ty.role() {
        Role::Closure { type_name, place, .. } => {
            *name = name.replacen(type_name, &format!("closure at {place}"), 1)
        }
        _ => ty.inner().into_iter().for_each(|inner| name_closures(inner, name)),
    }
}
