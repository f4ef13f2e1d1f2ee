//! Contenders from the library that `peers/cub.cu` builds.

use std::rc::Rc;

use redop::prelude::*;
use redop_bench::cub::{Call, Cub};
use redop_runtime::Buffer;

use crate::Result;
use crate::contender::{Contender, Shape, address};
use crate::data::Data;

/// What one of the library's functions is asked to do.
pub struct Job<'a> {
    pub function: &'a str,
    pub shape: &'a Shape,
    pub rows: usize,
    pub length: usize,
    pub outputs: usize,
    pub offsets: Option<Buffer<u64>>,
}

impl<'a> Job<'a> {
    pub fn of_rows(function: &'a str, shape: &'a Shape) -> Self {
        let rows = shape.outputs();
        Self { function, shape, rows, length: shape.len() / rows, outputs: rows, offsets: None }
    }

    pub fn contender<'d, T: Scalar, Out: DeviceValue + 'd>(
        self,
        cub: &Cub,
        data: &'d Data<T>,
        check: impl Fn(&Buffer<Out>) -> Result + 'd,
    ) -> Result<Contender<'d>> {
        // SAFETY: the buffers have the sizes that the call gives, and the closures below keep them alive.
        let run = unsafe { cub.function(self.function) }?;
        let (output, shape, offsets) =
            (Rc::new(data.device.zeros::<Out>(self.outputs)?), self.shape.clone(), self.offsets);
        let mut call = Call {
            scratch: 0,
            scratch_bytes: 0,
            input: address(&data.gpu, 0),
            output: address(&output, 0),
            offsets: offsets.as_ref().map_or(0, |offsets| address(offsets, 0)),
            rows: self.rows,
            length: self.length,
            stream: data.device.stream().map_or(0, |stream| stream.cu_stream() as usize),
        };
        run(&mut call)?;
        let scratch = data.device.zeros::<u8>(call.scratch_bytes.max(1))?;
        let mut contender = Contender {
            who: "CUB".into(),
            bytes: shape.len() * size_of::<T>()
                + self.outputs * size_of::<Out>()
                + offsets.as_ref().map_or(0, |offsets| 8 * offsets.len()),
            calls: shape.calls::<T>(),
            plan: String::new(),
            queue: Box::new(move |number| {
                let _kept = &offsets;
                (call.scratch, call.input) =
                    (address(&scratch, 0), address(&data.gpu, shape.start(&data.gpu, number)));
                run(&mut call)
            }),
            check: Box::new(move || check(&output)),
        };
        (contender.queue)(0)?;
        Ok(contender)
    }
}
