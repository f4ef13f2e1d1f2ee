//! Reads a tensor's elements in chunks.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;

use indicatif::ProgressBar;
use redop::prelude::*;
use zip::ZipArchive;

use super::tensor::{Place, Tensor};
use crate::error::{Error, FileError, InFile};

const CHUNK_BYTES: u64 = 32 << 20;

/// A value as a file stores it, in little-endian bytes.
pub trait Stored: DeviceValue {
    fn decode(bytes: &[u8]) -> Self;
}

macro_rules! stored {
    ($($($ty:ty),*: |$bytes:ident| $decode:expr;)*) => {$($(
        impl Stored for $ty {
            #[inline]
            fn decode($bytes: &[u8]) -> Self {
                $decode
            }
        }
    )*)*};
}

stored! {
    bool: |bytes| bytes[0] != 0;
    float8::F8E4M3, float8::F8E5M2: |bytes| Self::from_bits(bytes[0]);
    i8, i16, i32, i64, u8, u16, u32, u64, half::f16, half::bf16, f32, f64:
        |bytes| Self::from_le_bytes(std::array::from_fn(|at| bytes[at]));
    [f32; 2], [f64; 2]: |bytes| [0, bytes.len() / 2].map(|start| Stored::decode(&bytes[start..]));
}

pub fn decode<T: Stored>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(T::decode)
}

pub struct Reader {
    pub progress: ProgressBar,
    /// The last one used, since opening one reads the list of all its members.
    archive: Option<(Rc<Path>, ZipArchive<BufReader<File>>)>,
}

impl Reader {
    pub fn new(progress: ProgressBar) -> Self {
        Self { progress, archive: None }
    }

    /// Gives `take` whole elements as little-endian bytes, in the file's order.
    pub fn for_each_chunk(
        &mut self,
        tensor: &Tensor,
        take: &mut dyn FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (path, progress) = (&tensor.place.file, self.progress.clone());
        let located = |problem: FileError| match tensor.place.member {
            Some(_) => FileError::InMember { name: tensor.name.clone(), problem: problem.into() },
            None => problem,
        };
        let failed = |error: io::Error| located(error.into());
        let mut source = self.open(&tensor.place).map_err(located).in_file(path)?;
        let mut bytes = Vec::new();
        for done in (0..tensor.bytes()).step_by(CHUNK_BYTES as usize) {
            bytes.resize(CHUNK_BYTES.min(tensor.bytes() - done) as usize, 0);
            source.read_exact(&mut bytes).map_err(failed).in_file(path)?;
            if let Ok(encoding) = &tensor.encoding
                && encoding.is_big_endian
            {
                bytes.chunks_exact_mut(encoding.part_bytes()).for_each(<[u8]>::reverse);
            }
            take(&bytes)?;
            progress.inc(bytes.len() as u64);
        }
        // A member's checksum is compared only at its end.
        if tensor.place.member.is_some() {
            io::copy(&mut source, &mut io::sink()).map_err(failed).in_file(path)?;
        }
        Ok(())
    }

    fn open(&mut self, place: &Place) -> Result<Box<dyn Read + '_>, FileError> {
        let Some(number) = place.member else {
            let mut file = File::open(&place.file)?;
            file.seek(SeekFrom::Start(place.start))?;
            return Ok(Box::new(file));
        };
        let archive = match self.archive.take() {
            Some((path, archive)) if path == place.file => archive,
            _ => ZipArchive::new(BufReader::new(File::open(&place.file)?))?,
        };
        let (_, archive) = self.archive.insert((place.file.clone(), archive));
        let mut member = archive.by_index(number)?;
        io::copy(&mut (&mut member).take(place.start), &mut io::sink())?;
        Ok(Box::new(member))
    }
}
