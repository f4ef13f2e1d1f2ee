//! What all streams of one CUDA context share: the kernel cache.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use cudarc::driver::CudaContext;
use parking_lot::{Mutex, RwLock};
use redop::__private::OperatorInfo;
use rustc_hash::FxHashMap;

use super::driver::{Attempt, describe};
use super::module::Function;
use crate::Error;
use crate::inspect::{KernelSource, Target};
use crate::nvrtc::Nvrtc;
use crate::source::KernelKey;

pub struct Context {
    pub raw: Arc<CudaContext>,
    pub name: String,
    pub target: Target,
    kernels: Cache<KernelKey>,
    user_kernels: Cache<KernelSource>,
}

type Entry = Arc<OnceLock<Result<Arc<Function>, Error>>>;

/// Threads that want one kernel compile it once, and hold no lock while they do.
struct Cache<Key>(RwLock<FxHashMap<Key, Entry>>);

impl<Key: Clone + Eq + Hash> Cache<Key> {
    fn get(&self, key: &Key, make: impl FnOnce() -> Result<Function, Error>) -> Result<Arc<Function>, Error> {
        let known = self.0.read().get(key).cloned();
        let entry = known.unwrap_or_else(|| self.0.write().entry(key.clone()).or_default().clone());
        let made = entry.get_or_init(|| make().map(Arc::new)).clone();
        if made.is_err() {
            // The cause may pass, as a lack of memory does.
            self.0.write().remove(key);
        }
        made
    }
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
        Nvrtc::get()?.check_supports(gpu.target.architecture)?;
        let (kernels, user_kernels) = (Cache(RwLock::default()), Cache(RwLock::default()));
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
        let compiled = Nvrtc::get()?.compile(source, self.target.architecture, false)?;
        self.bind()?;
        Function::load(&self.raw, &compiled.cubin, source.name(), can_panic)
    }
}
