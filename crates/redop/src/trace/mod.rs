//! Collects what rustc knows about marked functions, by calling their siblings in tracing mode.

pub mod companions;
pub mod enums;
pub mod methods;
pub mod operators;
pub mod samples;
pub mod std_fns;
pub mod syntax;

use std::alloc::Layout;
use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;

use bumpalo::Bump;

use crate::ir::{BinaryOp, Intrinsic, Type, UnaryOp, Value};
use crate::{DeviceValue, TranslateError};
use operators::{Indexable, Operator};
use samples::{Arguments, Operand, Sibling, Unless};

/// Calls nested deeper than this are refused, long before the stack could overflow.
const MAX_CALL_DEPTH: usize = 128;

/// Holds a type that inference found. It is covariant, so that it extends no borrow.
pub type Slot<T> = PhantomData<T>;

#[inline(always)]
pub fn pin<T>(_: Slot<T>, value: T) -> T {
    value
}

#[inline(always)]
pub fn see<T>(_: Slot<T>, _: &T) {}

/// Whether a sibling runs its body or describes it.
pub trait Mode: Copy {
    const RUN: bool;
    fn tracer(&self) -> &Tracer;
}

#[derive(Clone, Copy)]
pub struct Run;

impl Mode for Run {
    const RUN: bool = true;

    fn tracer(&self) -> &Tracer {
        unreachable!("a running sibling never traces")
    }
}

impl Mode for &Tracer {
    const RUN: bool = false;

    fn tracer(&self) -> &Tracer {
        self
    }
}

#[derive(Clone, Debug)]
pub enum Fact {
    /// A type, and whether it is a mutable reference.
    Type(Type, bool),
    Constant(Type, Value, &'static str),
    /// A position among the traced functions.
    Function(usize),
    Builtin(Builtin, Precondition, Type),
    /// An operator that the language itself defines.
    Native,
}

/// What a method of std or of `redop::math` becomes.
#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    Intrinsic(Intrinsic),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Convert,
    Len,
    Zero,
}

/// What makes a builtin panic.
#[derive(Clone, Copy, Debug)]
pub enum Precondition {
    None,
    NonZeroDivisor,
    /// Also, the quotient must fit.
    Division,
    OrderedBounds,
    AtLeast(i8),
}

pub struct Traced {
    pub syntax: &'static syntax::Function,
    pub facts: Vec<Fact>,
    pub result: Type,
}

struct Frame {
    key: TypeId,
    syntax: &'static syntax::Function,
    facts: Vec<Fact>,
}

#[derive(Default)]
struct State {
    /// Callees come before their callers.
    functions: Vec<Traced>,
    known: HashMap<TypeId, usize>,
    stack: Vec<Frame>,
    /// For each `enter` not yet matched by `result`, whether it pushed a frame.
    entered: Vec<bool>,
    roots: Vec<Fact>,
    error: Option<TranslateError>,
}

impl State {
    fn record(&mut self, fact: Fact) {
        self.stack.last_mut().map_or(&mut self.roots, |frame| &mut frame.facts).push(fact);
    }

    fn fail(&mut self, problem: String) {
        let function = self.stack.last().map_or("", |frame| frame.syntax.name);
        self.error.get_or_insert(TranslateError { function: function.into(), problem });
    }

    fn enter(&mut self, key: TypeId, syntax: &'static syntax::Function) -> bool {
        if let Some(&position) = self.known.get(&key) {
            self.record(Fact::Function(position));
        } else if self.stack.iter().any(|frame| frame.key == key) {
            self.fail(format!("its call of `{}` is recursion; use a loop", syntax.name));
        } else if self.stack.len() == MAX_CALL_DEPTH {
            self.fail(format!("calls nest more than {MAX_CALL_DEPTH} deep"));
        } else {
            self.stack.push(Frame { key, syntax, facts: Vec::new() });
            return true;
        }
        false
    }

    fn leave(&mut self, result: fn() -> Type) {
        if self.entered.pop() == Some(true)
            && let Some(Frame { key, syntax, facts }) = self.stack.pop()
        {
            self.known.insert(key, self.functions.len());
            self.record(Fact::Function(self.functions.len()));
            self.functions.push(Traced { syntax, facts, result: result() });
        }
    }
}

/// Most methods record one fact about the function being traced. Those that are generic stay small, since
/// they are compiled again for every operator and type.
#[derive(Default)]
pub struct Tracer {
    state: RefCell<State>,
    samples: Bump,
}

impl Tracer {
    /// Starts a function, and returns whether its facts are still wanted. `key` is a closure declared in
    /// it, whose type differs for each instantiation.
    ///
    /// # Safety
    ///
    /// `syntax` and the facts that follow must describe a safe Rust function, because the GPU's results
    /// are trusted to be valid values.
    pub unsafe fn enter<Key>(&self, _key: Key, syntax: &'static syntax::Function) -> bool {
        self.enter_by_id(typeid::of::<Key>(), syntax)
    }

    fn enter_by_id(&self, key: TypeId, syntax: &'static syntax::Function) -> bool {
        let mut state = self.state.borrow_mut();
        let pushed = state.enter(key, syntax);
        state.entered.push(pushed);
        pushed
    }

    /// Ends the function, and gives it something to return.
    pub fn result<R: DeviceValue>(&self) -> R {
        self.leave(R::__device_type);
        R::ZERO
    }

    fn leave(&self, result: fn() -> Type) {
        self.state.borrow_mut().leave(result);
    }

    /// `Bump::alloc` would be five more functions to compile for each type.
    #[allow(clippy::mut_from_ref, reason = "each call has new memory")]
    fn zero<T: DeviceValue>(&self) -> &mut T {
        let place = self.room(const { Layout::new::<T>() }) as *mut T;
        // SAFETY: it fits a `T` and lasts as long as the tracer, and a `Copy` type drops nothing when assigned.
        unsafe {
            *place = T::ZERO;
            &mut *place
        }
    }

    fn room(&self, layout: Layout) -> *mut u8 {
        self.samples.alloc_layout(layout).as_ptr()
    }

    pub fn record(&self, fact: Fact) {
        self.state.borrow_mut().record(fact);
    }

    pub fn builtin<R: DeviceValue>(&self, builtin: Builtin, precondition: Precondition) -> R {
        self.record(Fact::Builtin(builtin, precondition, R::__device_type()));
        R::ZERO
    }

    pub fn parameter<'t, T: Operand<'t, Kind>, Kind>(&self, _: &T) {
        self.record(T::fact());
    }

    pub fn operand_type<'t, T: Operand<'t, Kind>, Kind>(&self) {
        self.record(T::fact());
    }

    pub fn value_type<T: DeviceValue>(&self, _: Slot<T>) {
        self.record(Fact::Type(T::__device_type(), false));
    }

    pub fn constant<T: DeviceValue>(&self, _: Slot<T>, value: T, name: &'static str) {
        self.record(Fact::Constant(T::__device_type(), value.__device_value(), name));
    }

    /// Only checks, at compile time, that what is indexed or iterated is an array.
    pub fn array<T: Indexable>(&self, _: Slot<T>) {
        self.record(Fact::Native);
    }

    pub fn operator<Kind, L, R, Out>(&self, _: Kind, _: Slot<L>, _: Slot<R>, _: Slot<Out>)
    where
        Unless<L, Out>: Operator<Kind, R>,
    {
        Unless::<L, Out>::trace(self);
    }

    pub fn receiver<'t, T: Operand<'t, Kind>, Kind, Out>(
        &'t self,
        _: Slot<T>,
        _: Slot<Out>,
    ) -> Unless<T, Out> {
        T::sample(self)
    }

    /// Samples for a sibling's parameters.
    pub fn arguments<'t, Params: Arguments<'t, Kinds>, Kinds, Out>(
        &'t self,
        _: Slot<Params>,
        _: Slot<Out>,
    ) -> Params {
        Params::samples(self)
    }

    pub fn call<'t, F, Params, Out, Shape>(&'t self, sibling: F, _: Slot<Params>, _: Slot<Out>)
    where
        F: Sibling<'t, Params, Out, Shape>,
    {
        sibling.trace(self);
    }

    /// An unmarked function can hide a glob-imported marked one, and leave its enum visible.
    pub fn check_callee<Companion, Function>(&self, _: Slot<Function>) {
        self.check_names(type_name::<Companion>(), type_name::<Function>());
    }

    fn check_names(&self, companion: &str, function: &str) {
        let expected = std_fns::stands_for(companion).unwrap_or(companion);
        if !function.strip_prefix(expected).is_some_and(|rest| rest.is_empty() || rest.starts_with('<')) {
            self.state
                .borrow_mut()
                .fail(format!("it calls `{function}`, which is not marked `#[device_fn]`"));
        }
    }

    /// The traced functions, and a fact for each call made from outside them.
    pub fn finish(self) -> Result<(Vec<Traced>, Vec<Fact>), TranslateError> {
        let state = self.state.into_inner();
        state.error.map_or(Ok((state.functions, state.roots)), Err)
    }
}
