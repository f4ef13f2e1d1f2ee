//! The structs that kernels share with the host. The headers have one of each name, and explain the fields.

use crate::call::Operator;
use crate::driver::Parameters;
use crate::limits::MAX_DIMENSIONS;

/// Declares `#[repr(C)]` structs whose twins in C++ have the same names. `Name::assertions()` gives C++ that fails to
/// compile unless the twin has the same size, and each field the same size and place.
#[doc(hidden)]
#[macro_export]
macro_rules! kernel_struct {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $ty:ty),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $ty),*
        }

        impl $name {
            /// C++ that checks the layout of the struct of this name.
            $visibility fn assertions() -> String {
                let name = stringify!($name);
                let mut text = format!("static_assert(sizeof({name}) == {});\n", size_of::<Self>());
                $(text += &format!(
                    "static_assert(offsetof({name}, {field}) == {} && sizeof({name}::{field}) == {});\n",
                    ::std::mem::offset_of!(Self, $field),
                    size_of::<$ty>(),
                    field = stringify!($field),
                );)*
                text
            }
        }
    )*};
}

/// There is always a reduced axis and a kept one, though a view may lack either. A plan may also have one as both.
pub const MAX_AXES: usize = MAX_DIMENSIONS + 1;

kernel_struct! {
    /// Where a call reports its first fault. The default drops it.
    #[derive(Default)]
    pub struct FaultSink {
        pub(crate) gate: u64,
        pub(crate) record: u64,
        pub(crate) call: u64,
    }

    #[derive(Default)]
    pub struct FaultGate {
        pub call: u64,
        pub has_run: u64,
    }

    pub struct FaultRecord {
        pub call: u64,
        pub code: u64,
        pub details: [u64; 3],
    }

    #[derive(Default)]
    pub struct Divisor {
        value: u64,
        magic: u64,
    }

    #[derive(Default)]
    pub struct SmallDivisor {
        value: u32,
        magic: u32,
    }

    #[derive(Default)]
    pub struct Destination {
        pub data: u64,
        pub stride: i64,
    }

    pub struct Extent {
        pub length: u64,
        pub count: u64,
        pub rows: Divisor,
        pub column_output_stride: i64,
        pub reduced_rank: u64,
        pub rank: u64,
    }

    #[derive(Default)]
    pub struct Axis {
        pub size: Divisor,
        pub output_stride: i64,
    }

    pub struct Jump {
        pub period: Divisor,
        pub bytes: i64,
    }
}

impl FaultRecord {
    /// The code for offsets that decrease or pass the end.
    pub const BAD_OFFSETS: u64 = 100;
    /// The same for those of a signed type.
    pub const BAD_SIGNED_OFFSETS: u64 = 101;
    /// The code for a key that is out of range.
    pub const BAD_KEY: u64 = 102;
    /// The same for one of a signed type. Any other code is a panic's.
    pub const BAD_SIGNED_KEY: u64 = 103;
}

/// All that both languages must agree on.
pub fn assertions() -> String {
    let structs = [
        FaultSink::assertions,
        FaultGate::assertions,
        FaultRecord::assertions,
        Divisor::assertions,
        SmallDivisor::assertions,
        Destination::assertions,
        Extent::assertions,
        Axis::assertions,
        Jump::assertions,
    ];
    // With two inputs and three outputs, as `Problem::push` lays it out.
    let problem_bytes =
        size_of::<(Extent, [u64; 2], [Destination; 3])>() + MAX_AXES * size_of::<(Axis, [i64; 2])>();
    let numbers = [
        ("sizeof(Problem<2, 3>)", problem_bytes as u64),
        ("sizeof(JumpingProblem<2, 3, 4>)", (problem_bytes + size_of::<(i64, [Jump; 4])>()) as u64),
        ("FaultSink::bad_offsets", FaultRecord::BAD_OFFSETS),
        ("FaultSink::bad_signed_offsets", FaultRecord::BAD_SIGNED_OFFSETS),
        ("FaultSink::bad_key", FaultRecord::BAD_KEY),
        ("FaultSink::bad_signed_key", FaultRecord::BAD_SIGNED_KEY),
    ];
    let numbers = numbers.map(|(name, value)| format!("static_assert({name} == {value});\n"));
    structs.map(|assertions| assertions()).concat() + &numbers.concat()
}

impl Divisor {
    /// The magic number is 2^(63 + ceil(log2 value)) / value, rounded up.
    pub fn new(value: u64) -> Self {
        let magic = if value < 2 { 0 } else { (1u128 << (64 + (value - 1).ilog2())).div_ceil(value.into()) };
        Self { value, magic: magic as u64 }
    }
}

impl SmallDivisor {
    /// The magic number is (2^32 - 1) / value, rounded down.
    pub fn new(value: u64) -> Self {
        Self { value: value as u32, magic: u32::MAX / value as u32 }
    }
}

/// Adds a parameter of type `Operator` in `operator.cuh`: where it reports faults, and then its fields.
pub fn push_operator<Sink: Copy>(parameters: &mut Parameters, operator: &Operator, sink: &Sink) {
    let info = &operator.info;
    let start = size_of::<Sink>().next_multiple_of(info.fields_align);
    // In C++ even an empty struct takes a byte.
    let end = (start + info.fields_size.max(1)).next_multiple_of(info.fields_align.max(align_of::<Sink>()));
    parameters.push(sink).pad_to(start);
    // SAFETY: the operator borrows a value of that size.
    unsafe { parameters.extend_raw(operator.fields(), info.fields_size) }.pad_to(end);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_magic_number_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let divisor = (random.u64(..1 << 48) >> random.u32(..48)).max(2);
            let near_multiple = (random.u64(..1 << 62) >> random.u32(..62)).next_multiple_of(divisor);
            for dividend in [near_multiple, near_multiple.saturating_sub(1), (1 << 63) - 1] {
                let high = (u128::from(dividend) * u128::from(super::Divisor::new(divisor).magic)) >> 64;
                assert_eq!(high as u64 >> (divisor - 1).ilog2(), dividend / divisor);
            }
        }
    }
}
