//! Loading NVRTC, and compiling with it. cudarc is not used for this, because it looks only on the loader's path
//! and panics if it finds nothing.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use super::request::{MINIMAL, Request};
use crate::compile::source::KernelSource;
use crate::driver::Version;
use crate::error::Error;

pub(super) const OLDEST_MAJOR: u32 = 12;

type Program = *mut c_void;
type Status = c_int;
type Strings = *const *const c_char;

/// A pair of functions that give an output's size and then its bytes.
struct Getter {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    bytes: unsafe extern "C" fn(Program, *mut u8) -> Status,
}

/// What NVRTC made of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The virtual assembly.
    pub ptx: String,
    /// The machine code.
    pub cubin: Vec<u8>,
    /// The compiler's messages, with the registers, spills and shared memory that the kernel uses.
    pub log: String,
}

impl KernelSource {
    /// Compiles it with NVRTC for sm_`architecture`, and returns the code and the log. It uses no GPU and no cache.
    ///
    /// It fails with [`Error::Compile`], which has the log, if NVRTC rejects the source. With no NVRTC for that
    /// architecture, it fails as [`inspect::nvrtc`](crate::inspect::nvrtc) does.
    pub fn compile(&self, architecture: u32) -> Result<Compiled, Error> {
        let mut request = Request::new(self, architecture);
        request.options.push("--ptxas-options=-v".into());
        Nvrtc::for_architecture(architecture)?.compile(&request)
    }
}

pub struct Nvrtc {
    pub path: PathBuf,
    pub version: Version,
    architectures: Vec<c_int>,
    create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    log: Getter,
    ptx: Getter,
    cubin: Getter,
    /// Keeps the functions loaded.
    _libraries: Vec<Library>,
}

impl Nvrtc {
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let unusable = |error: libloading::Error| {
            let cause =
                std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            Error::NvrtcMissing { reason: format!("{path:?} did not load ({})", cause.escape_debug()) }
        };
        // SAFETY: loading runs the initialisers of a library that the user installed as NVRTC, and each
        // function is given the type that `nvrtc.h` declares for it.
        unsafe {
            let library = Library::new(path).map_err(unusable)?;
            macro_rules! function {
                ($name:literal) => {
                    *library.get($name).map_err(unusable)?
                };
            }
            let get_version: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status =
                function!("nvrtcVersion");
            let (mut major, mut minor) = (0, 0);
            get_version(&mut major, &mut minor);
            let version = Version { major: major as u32, minor: minor as u32 };
            if version.major < OLDEST_MAJOR {
                return Err(Error::NvrtcTooOld { found: version.to_string() });
            }

            let get_count: unsafe extern "C" fn(*mut c_int) -> Status =
                function!("nvrtcGetNumSupportedArchs");
            let get_all: unsafe extern "C" fn(*mut c_int) -> Status = function!("nvrtcGetSupportedArchs");
            let mut count = 0;
            get_count(&mut count);
            let mut architectures = vec![0; count as usize];
            get_all(architectures.as_mut_ptr());

            // NVRTC opens its builtins by name, which fails for a wheel unless they are already loaded.
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            let pattern = if cfg!(windows) {
                format!("nvrtc-builtins64_{major}{minor}.dll")
            } else {
                format!("libnvrtc-builtins.so.{version}")
            };
            let builtins = folder.map(|folder| folder.join(pattern)).and_then(|file| Library::new(file).ok());
            Ok(Self {
                path: path.into(),
                version,
                architectures,
                create: function!("nvrtcCreateProgram"),
                compile: function!("nvrtcCompileProgram"),
                destroy: function!("nvrtcDestroyProgram"),
                log: Getter {
                    size: function!("nvrtcGetProgramLogSize"),
                    bytes: function!("nvrtcGetProgramLog"),
                },
                ptx: Getter { size: function!("nvrtcGetPTXSize"), bytes: function!("nvrtcGetPTX") },
                cubin: Getter { size: function!("nvrtcGetCUBINSize"), bytes: function!("nvrtcGetCUBIN") },
                _libraries: builtins.into_iter().chain([library]).collect(),
            })
        }
    }

    pub(super) fn knows(&self, architecture: u32) -> bool {
        self.architectures.iter().any(|&known| known as u32 == architecture)
    }

    pub fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        let Request { kernel, architecture, .. } = *request;
        let _span = tracing::debug_span!("compile", kernel = kernel.name(), architecture).entered();
        let rejected = |log: String| Error::Compile { name: kernel.name().into(), log };
        let c_string =
            |text: &str| CString::new(text).map_err(|_| rejected("the source has a NUL character".into()));
        let c_strings =
            |texts: &mut dyn Iterator<Item = &str>| texts.map(c_string).collect::<Result<Vec<_>, _>>();
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();

        let names = c_strings(&mut request.headers().map(|header| header.0))?;
        let texts = c_strings(&mut request.headers().map(|header| header.1))?;
        let is_known = |option: &&str| *option != MINIMAL || self.version >= Version { major: 12, minor: 4 };
        let options = c_strings(&mut request.options.iter().map(String::as_str).filter(is_known))?;
        let (source, file) = (c_string(kernel.source())?, c_string(&request.file)?);

        let mut program = std::ptr::null_mut();
        // SAFETY: every pointer is to a C string, or to as many as its count says, that outlives the calls.
        // The program is used only between its creation and its destruction.
        unsafe {
            let (names, texts) = (pointers(&names), pointers(&texts));
            let created = (self.create)(
                &mut program,
                source.as_ptr(),
                file.as_ptr(),
                names.len() as c_int,
                texts.as_ptr(),
                names.as_ptr(),
            );
            if created != 0 {
                return Err(rejected(format!("it could not start (error {created})")));
            }
            let status = (self.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
            let log = text(&self.log.read(program));
            let outputs = (status == 0).then(|| (self.cubin.read(program), text(&self.ptx.read(program))));
            (self.destroy)(&mut program);
            match outputs {
                Some((cubin, ptx)) => Ok(Compiled { cubin, ptx, log }),
                None => Err(rejected(log)),
            }
        }
    }
}

impl Getter {
    /// # Safety
    ///
    /// `program` must be alive, and from the same library.
    unsafe fn read(&self, program: Program) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the buffer has the size that NVRTC asks for.
        unsafe {
            (self.size)(program, &mut size);
            let mut bytes = vec![0; size];
            if size > 0 {
                (self.bytes)(program, bytes.as_mut_ptr());
            }
            bytes
        }
    }
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into()
}
