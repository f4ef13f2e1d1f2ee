//! What all streams of one CUDA context share: the kernel cache.

use std::sync::Arc;

use cudarc::driver::CudaContext;
use parking_lot::Mutex;
use redop::__private::OperatorInfo;

use super::driver::{Attempt, describe};
use super::module::Function;
use crate::cache::Memo;
use crate::inspect::{KernelSource, Target};
use crate::nvrtc::Nvrtc;
use crate::source::KernelKey;
use crate::{Error, cache};

pub struct Context {
    pub raw: Arc<CudaContext>,
    pub name: String,
    pub target: Target,
    kernels: Memo<KernelKey, Function>,
    user_kernels: Memo<KernelSource, Function>,
}

/// A primary context is kept for good, with its kernels. Any other goes when its last user does.
static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());

impl Context {
    pub fn of(raw: &Arc<CudaContext>) -> Result<Arc<Self>, Error> {
        let mut contexts = CONTEXTS.lock();
        contexts.retain(|context| context.raw.is_primary() || Arc::strong_count(context) > 1);
        if let Some(known) = contexts.iter().find(|context| context.raw.cu_ctx() == raw.cu_ctx()) {
            return Ok(known.clone());
        }
        let gpu = describe(raw.ordinal())?;
        if let Err(error) = Nvrtc::get().and_then(|nvrtc| nvrtc.check_supports(gpu.target.architecture))
            && !cache::has_any(gpu.target.architecture)
        {
            return Err(error);
        }
        let (kernels, user_kernels) = (Memo::default(), Memo::default());
        let context =
            Arc::new(Self { raw: raw.clone(), name: gpu.name, target: gpu.target, kernels, user_kernels });
        contexts.push(context.clone());
        Ok(context)
    }

    pub fn ordinal(&self) -> usize {
        self.raw.ordinal()
    }

    /// For messages.
    pub fn place(&self) -> String {
        match self.raw.is_primary() {
            true => format!("GPU {}", self.ordinal()),
            false => format!("GPU {} (context {:p})", self.ordinal(), self.raw.cu_ctx()),
        }
    }

    pub fn bind(&self) -> Result<(), Error> {
        self.raw.bind_to_thread().to("make the context current")
    }

    pub fn kernel(&self, key: &KernelKey, operator: &OperatorInfo) -> Result<Arc<Function>, Error> {
        self.kernels.get(key, || {
            let (source, can_panic) = key.source(operator)?;
            self.build(&source, can_panic)
        })
    }

    pub fn user_kernel(&self, source: &KernelSource, can_panic: bool) -> Result<Arc<Function>, Error> {
        self.user_kernels.get(source, || self.build(source, can_panic))
    }

    fn build(&self, source: &KernelSource, can_panic: bool) -> Result<Function, Error> {
        let (cubin, _) = cache::cubin(source, self.target.architecture)?;
        self.bind()?;
        Function::load(&self.raw, &cubin, source.name(), can_panic)
    }
}
