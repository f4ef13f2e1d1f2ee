//! A stream that kernels can be submitted to.

use std::sync::Arc;

use redop::__private::OperatorInfo;

use super::kernels::{Kernel, Kernels};
use super::records::Records;
use super::watches::{CallWatch, GraphWatch, Limits, Subject};
use crate::array::{Access, Allocation, Faults, Mode, Ordered, in_order};
use crate::call::Operator;
use crate::compile::{FaultSink, KernelKey, KernelSource, Template};
use crate::driver::{Capture, Stream};
use crate::error::Error;
use crate::plan::{Scale, Tuning};

/// A stream, with its context's kernels and its own places for faults.
pub struct Queue {
    /// Where the work goes.
    pub stream: Arc<Stream>,
    kernels: Arc<Kernels>,
    records: Arc<Records>,
}

/// Work that is being queued, on a stream that has been ordered for it.
pub struct Submission<'a> {
    queue: &'a Queue,
    ordered: &'a mut Ordered,
}

impl Queue {
    /// It fails if there is no way to get kernels for the stream's GPU.
    pub(crate) fn new(stream: Arc<Stream>) -> Result<Self, Error> {
        Ok(Self { kernels: Kernels::of(&stream.context)?, records: Arc::new(Records::new(&stream)), stream })
    }

    /// Finds or compiles the kernel for a key, whose operator this is.
    pub fn kernel<T: Template>(
        &self,
        key: &KernelKey<T>,
        operator: &OperatorInfo,
    ) -> Result<Arc<Kernel>, Error> {
        self.kernels.get(key, || key.source(operator))
    }

    /// Whether a launch on this GPU may overlap the end of the one before it.
    pub fn can_start_early(&self) -> bool {
        Tuning::of(self.stream.context.gpu.target.architecture, Scale::Full).starts_early
    }

    pub(crate) fn users_kernel(&self, source: &KernelSource) -> Result<Arc<Kernel>, Error> {
        self.kernels.get(source, || Ok(source.clone()))
    }

    /// Checks that the arrays and the operators' tables are on this GPU, orders the stream for them, and calls `work`
    /// to run its launches. A graph that is being captured keeps them all, and faults pass to what is written.
    pub fn submit<'a, E: From<Error>>(
        &self,
        operators: &[&Operator<'a>],
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        work: impl FnOnce(&mut Submission) -> Result<(), E>,
    ) -> Result<(), E> {
        let tables = operators.iter().flat_map(|operator| operator.tables()).map(Access::read);
        let accesses = tables.chain(accesses);
        accesses.clone().try_for_each(|access| access.memory.check_on(Some(&self.stream.context)))?;
        in_order(&self.stream, accesses, |ordered| {
            if let Some(capture) = &ordered.capture {
                capture.keep(self.kernels.clone());
            }
            work(&mut Submission { queue: self, ordered })
        })
    }

    /// Makes what a first watch would otherwise have to allocate.
    pub(super) fn warm_watches(&self) -> Result<(), Error> {
        self.records.take().map(|place| self.records.give_back(place))
    }

    /// Makes it an error to read `result`, which a captured call has just made, until the graph has been launched.
    pub(crate) fn await_launch(&self, result: &Allocation) -> Result<(), Error> {
        // No kernel reports to this watch, so no message names its operator.
        let operator = &OperatorInfo::of::<u8, redop::ops::Count>();
        self.submit(&[], [Access::to(result, Mode::Update)].into_iter(), |submission| {
            let (_, watch) =
                submission.add_watch(Subject { operator: *operator, limits: Limits::default() })?;
            watch.map_or(Ok(()), |watch| watch.await_launch().and_then(|()| watch.check_in(&self.stream)))
        })
    }
}

impl Submission<'_> {
    /// The graph that the work goes into, if the stream is being captured.
    pub fn capture(&self) -> Option<&Arc<Capture>> {
        self.ordered.capture.as_ref()
    }

    /// What the inputs came from, and any watches so far. The outputs get them all.
    pub fn faults(&mut self) -> &mut Faults {
        &mut self.ordered.faults
    }

    /// Starts watching for a fault in generated kernels, and gives the sink that they report it to.
    pub fn watch(&mut self, operator: &OperatorInfo) -> Result<FaultSink, Error> {
        self.watch_within(operator, Limits::default())
    }

    /// The same for kernels that check offsets.
    pub(super) fn watch_within(
        &mut self,
        operator: &OperatorInfo,
        limits: Limits,
    ) -> Result<FaultSink, Error> {
        Ok(self.add_watch(Subject { operator: *operator, limits })?.0)
    }

    /// The same for a user's kernel, which does not check in.
    pub(crate) fn watch_users_kernel(&mut self, operator: &OperatorInfo) -> Result<FaultSink, Error> {
        let (sink, watch) = self.add_watch(Subject { operator: *operator, limits: Limits::default() })?;
        watch.map_or(Ok(()), |watch| watch.check_in(&self.queue.stream)).map(|()| sink)
    }

    fn add_watch(&mut self, subject: Subject) -> Result<(FaultSink, Option<Arc<GraphWatch>>), Error> {
        let call = CallWatch::new(&self.queue.records, subject)?;
        let sink = call.sink;
        let Some(capture) = &self.ordered.capture else {
            self.ordered.faults.push(Arc::new(call));
            return Ok((sink, None));
        };
        let watch = Arc::new(GraphWatch::new(call, capture));
        self.ordered.faults.push(watch.clone());
        Ok((sink, Some(watch)))
    }
}
