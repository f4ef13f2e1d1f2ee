//! The kernels that are loaded in one context.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::compile::cache::{self, Memo};
use crate::compile::{KernelSource, Nvrtc};
use crate::driver::{Context, Function};
use crate::error::Error;

/// A loaded kernel.
pub struct Kernel {
    pub(super) function: Function,
    /// Whether any operator in it can.
    pub can_panic: bool,
}

pub struct Kernels {
    context: Arc<Context>,
    /// A `Memo` for each type of key.
    memos: Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Kernels {
    /// It fails if the context could never have any.
    pub fn of(context: &Arc<Context>) -> Result<Arc<Self>, Error> {
        /// A primary context's are kept for good. Any other's go once nothing uses them.
        static ALL: Mutex<Vec<Arc<Kernels>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock();
        all.retain(|kernels| kernels.context.raw.is_primary() || Arc::strong_count(kernels) > 1);
        if let Some(known) = all.iter().find(|kernels| Arc::ptr_eq(&kernels.context, context)) {
            return Ok(known.clone());
        }
        let architecture = context.gpu.target.architecture;
        if let Err(error) = Nvrtc::for_architecture(architecture)
            && !cache::has_any(architecture)
        {
            return Err(error);
        }
        let kernels = Arc::new(Self { context: context.clone(), memos: Mutex::default() });
        all.push(kernels.clone());
        Ok(kernels)
    }

    /// `source` is called only if no kernel has this key yet.
    pub fn get<Key: Clone + Eq + Hash + Send + Sync + 'static>(
        &self,
        key: &Key,
        source: impl FnOnce() -> Result<KernelSource, Error>,
    ) -> Result<Arc<Kernel>, Error> {
        let new_memo = || Arc::new(Memo::<Key, Kernel>::default()) as _;
        let memo = self.memos.lock().entry(TypeId::of::<Key>()).or_insert_with(new_memo).clone();
        let memo = memo.downcast_ref::<Memo<Key, Kernel>>().expect("it is filed under its key's type");
        memo.get(key, || self.load(&source()?))
    }

    fn load(&self, source: &KernelSource) -> Result<Kernel, Error> {
        let (cubin, _) = cache::cubin(source, self.context.gpu.target.architecture)?;
        Ok(Kernel {
            function: Function::load(&self.context, &cubin, source.name())?,
            can_panic: source.can_panic,
        })
    }
}
