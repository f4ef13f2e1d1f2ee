//! A rank's loaded kernels, and launching those that involve no peer.

use std::sync::Arc;

use redop::__private::OperatorInfo;
use redop_runtime::__private::{
    Call, Faults, Function, OperatorArgument, OutputPart, Stream, problem_of_arrays,
};
use rustc_hash::FxHashMap;

use super::arguments::Launch;
use super::source::{KernelKey, Solo};
use crate::Error;

pub struct Kernels {
    pub stream: Arc<Stream>,
    loaded: FxHashMap<KernelKey, Arc<Function>>,
}

impl Kernels {
    pub fn new(stream: &Arc<Stream>) -> Self {
        Self { stream: stream.clone(), loaded: FxHashMap::default() }
    }

    /// `when_new` is called if this rank has not used the kernel before.
    pub fn get(
        &mut self,
        key: KernelKey,
        operator: &OperatorInfo,
        when_new: impl FnOnce(),
    ) -> Result<Arc<Function>, Error> {
        if let Some(function) = self.loaded.get(&key) {
            return Ok(function.clone());
        }
        let (source, can_panic) = key.source(operator)?;
        when_new();
        Ok(self.loaded.entry(key).or_insert(self.stream.context.user_kernel(&source, can_panic)?).clone())
    }

    /// Launches `threads` by `rows`. Gives the watch on a panic, which also marks the outputs.
    ///
    /// # Safety
    ///
    /// `fields` must point to the call's operator. The arrays must be on this context, have the types that the
    /// template takes, and be as long as the call's shape and `table` make it reach.
    pub unsafe fn run(
        &mut self,
        (solo, table): (Solo, [u64; 2]),
        fields: *const u8,
        call: &Call,
        outputs: &[OutputPart],
        [threads, rows]: [u64; 2],
    ) -> Result<Faults, Error> {
        const THREADS: u64 = 128;
        if threads == 0 || rows == 0 {
            return Ok(Faults::new());
        }
        let (function, mut own) =
            (self.get(KernelKey::of_solo(call, outputs, solo), call.operator, || ())?, Faults::new());
        let reads = call.inputs.iter().map(|part| part.memory);
        self.stream.with_buffers(
            reads,
            outputs.iter().map(|part| (part.memory, part.replaces_all)),
            |faults| {
                let sink =
                    if function.can_panic { self.stream.watch(*call.operator, 0, &mut own)? } else { [0; 3] };
                faults.extend(own.iter().cloned());
                // SAFETY: as the caller promises.
                unsafe {
                    Launch {
                        stream: self.stream.clone(),
                        function,
                        blocks: [threads.div_ceil(THREADS), rows],
                        threads: THREADS,
                        operator: Box::new(OperatorArgument::new(call.operator, fields, sink)),
                        problem: problem_of_arrays(call, outputs),
                        last: table.into(),
                    }
                    .run()
                }
            },
        )?;
        Ok(own)
    }
}
