//! Collects what rustc knows about marked functions, by calling their siblings in tracing mode.

pub mod enums;
mod facts;
pub mod layout;
pub mod lookup;
pub mod operand;
pub mod operators;
pub mod receivers;
pub mod syntax;
pub mod unmarked;

use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::panic::catch_unwind;

pub use facts::{Adaptor, Builtin, Fact, Precondition, Source, Traced};

use crate::error::TranslateError;
use crate::ir::{Panic, Type};
use lookup::{Args, Sibling, Unless};
use operand::{Memory, Operand, UsableOnTheGpu};
use operators::OperatorOnTheGpu;

/// Calls nested deeper than this are refused, long before the stack could overflow.
const MAX_CALL_DEPTH: usize = 128;

/// Holds a type that inference found. It is covariant, so that it extends no borrow.
pub type Slot<T> = PhantomData<T>;

pub enum Pinned {}

impl Pinned {
    /// Gives a value's type to a slot. rustc would blame a free function, by name, for a value of the wrong type.
    #[inline(always)]
    pub fn value<T>(_: Slot<T>, value: T) -> T {
        value
    }
}

#[inline(always)]
pub fn see<T: ?Sized>(_: Slot<T>, _: &T) {}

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
    samples: Memory,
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
    ///
    /// # Safety
    ///
    /// As for [`sample`](Self::sample).
    pub unsafe fn result<R: UsableOnTheGpu>(&self) -> R {
        self.leave(R::__type);
        // SAFETY: the caller promises the same.
        unsafe { R::__sample(&self.samples) }
    }

    fn leave(&self, result: fn() -> Type) {
        self.state.borrow_mut().leave(result);
    }

    /// # Safety
    ///
    /// The sample must not be used once the tracer is gone, whatever lifetimes its type has.
    pub unsafe fn sample<T: Operand>(&self) -> T {
        // SAFETY: the caller promises the same.
        unsafe { T::__sample(&self.samples) }
    }

    /// # Safety
    ///
    /// As for [`sample`](Self::sample).
    pub unsafe fn sample_of<T: Operand, Out>(&self, _: Slot<T>, _: Slot<Out>) -> Unless<T, Out> {
        // SAFETY: the caller promises the same.
        unsafe { self.sample() }
    }

    /// # Safety
    ///
    /// `sample` must be one, so that it owns nothing. The copy is one too.
    #[allow(clippy::mut_from_ref, reason = "each call has new memory")]
    pub unsafe fn copy<'any, T>(&self, sample: &T) -> &'any mut T {
        let place = self.samples.alloc_layout(std::alloc::Layout::new::<T>()).as_ptr().cast::<T>();
        // SAFETY: it fits a `T`, and the copy is never dropped.
        unsafe {
            place.copy_from(sample, 1);
            &mut *place
        }
    }

    pub fn record(&self, fact: Fact) {
        self.state.borrow_mut().record(fact);
    }

    pub fn builtin(&self, builtin: Builtin, precondition: Precondition, result: fn() -> Type) {
        self.record(Fact::Builtin(builtin, precondition, result()));
    }

    pub fn parameter<T: UsableOnTheGpu>(&self, _: &T) {
        self.record_type(T::__type, T::__WRITES);
    }

    pub fn type_named<T: UsableOnTheGpu>(&self) {
        self.record_type(T::__type, T::__WRITES);
    }

    pub fn value_type<T: UsableOnTheGpu>(&self, _: Slot<T>) {
        self.record_type(T::__type, T::__WRITES);
    }

    pub fn record_type(&self, ty: fn() -> Type, writes: bool) {
        self.record(Fact::Type(ty(), writes));
    }

    /// A parameter that is a closure or an iterator, or a reference to one.
    pub fn inlined_parameter(&self, is_reference: bool) {
        self.record(Fact::Type(
            if is_reference { Type::AnyInlined.reference() } else { Type::AnyInlined },
            true,
        ));
    }

    pub fn constant<T: UsableOnTheGpu>(&self, _: Slot<T>, value: T, name: &'static str) {
        self.record(Fact::Constant(T::__type(), value.__value(), name));
    }

    /// Takes a call of `default` for a constant. A macro cannot see what a derive made, but can run it.
    pub fn default_value<T: UsableOnTheGpu>(&self, _: Slot<T>, make: fn() -> T) {
        let run = || catch_unwind(|| make().__value()).ok();
        match (run(), run()) {
            (Some(first), Some(second)) if first == second => {
                self.record(Fact::Constant(T::__type(), first, ""))
            }
            (None, None) => self.builtin(Builtin::Panic(Panic::Explicit), Precondition::None, T::__type),
            _ => self.fail(format!("the default of `{}` is not always the same", type_name::<T>())),
        }
    }

    pub fn operator<Kind, L, R, Out>(&self, _: Slot<Kind>, _: Slot<L>, _: Slot<R>, _: Slot<Out>)
    where
        Unless<L, Out>: OperatorOnTheGpu<Kind, R>,
    {
        Unless::<L, Out>::trace_operator(self);
    }

    /// # Safety
    ///
    /// As for [`sample`](Self::sample).
    pub unsafe fn call<'t, F, Step, Params, Returned, Shape>(
        &'t self,
        sibling: F,
        call: Slot<(Step, Params)>,
    ) -> Returned
    where
        F: Sibling<'t, Args<Step, Params>, Returned, Shape>,
    {
        // SAFETY: the caller promises the same.
        unsafe { sibling.trace(Args::Trace(call), self) }
    }

    /// An unmarked function can hide a glob-imported marked one, and leave its enum visible. `path` is the
    /// function of std that the enum stands for, if it is not the function's own.
    pub fn check_callee<Companion, Function>(&self, _: Slot<Function>, path: Option<&str>) {
        self.check_names(path.unwrap_or(type_name::<Companion>()), type_name::<Function>());
    }

    fn check_names(&self, expected: &str, function: &str) {
        if !function.strip_prefix(expected).is_some_and(|rest| rest.is_empty() || rest.starts_with('<')) {
            self.fail(format!("it calls `{function}`, which is not marked `#[device_fn]`"));
        }
    }

    /// `Found` is what the name of the trait's method `Marked` means on any instance of a generic type. That may
    /// be a method which only `This` instance has.
    pub fn check_not_hidden<This, Found, Marked>(&self, _: Slot<This>, _: Found, _: Marked) {
        let found = type_name::<Found>();
        if found != type_name::<Marked>() && found.contains(type_name::<This>()) {
            self.fail(format!("`{found}` hides it; mark that method `#[device_fn]`, or rename one of them"));
        }
    }

    fn fail(&self, problem: String) {
        self.state.borrow_mut().fail(problem);
    }

    /// The traced functions, and a fact for each call made from outside them.
    pub fn finish(self) -> Result<(Vec<Traced>, Vec<Fact>), TranslateError> {
        let state = self.state.into_inner();
        state.error.map_or(Ok((state.functions, state.roots)), Err)
    }
}
