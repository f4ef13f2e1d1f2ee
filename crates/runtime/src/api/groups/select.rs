//! The greatest elements of each row, and its quantiles.

use std::marker::PhantomData;

use redop::__private::ThenMap;
use redop::ops::{ArgMax, Indexed};
use redop::{DeviceFn, DeviceValue, Scalar, Table, device_fn};

use super::labels::Alone;
use super::ranking::{KeyOf, key_bits, key_of, number_of};
use super::sort::check_sorted_length;
use crate::api::data::Same;
use crate::api::device::Device;
use crate::api::run::Erased;
use crate::array::{Buffer, Output, OutputPart, Single, View, output_parts};
use crate::call::{GroupRequest, Grouped, MAX_RANKS, MAX_SORTED, Over, Selection};
use crate::error::Error;

const RANKING: ThenMap<ArgMax, Alone<KeyOf>> = ThenMap(ArgMax, Alone(KeyOf));

/// An input with its rows along the last axis.
struct Rows<'a, T> {
    view: View<'a, T>,
    length: usize,
    count: usize,
}

impl<'a, T: Scalar> Rows<'a, T> {
    fn new(input: View<'a, T>, axis: usize) -> Result<Self, Error> {
        const { assert!(size_of::<T>() <= 8, "`top_k` and `quantiles` take numbers of up to 64 bits") };
        input.layout.axis_set(&[axis])?;
        let (shape, length) = (input.shape(), input.shape()[axis]);
        check_sorted_length("elements in a row", length)?;
        let kept = (0..shape.len()).filter(|&other| other != axis);
        let count = kept.clone().map(|other| shape[other]).product();
        Ok(Self { view: input.permute(&kept.chain([axis]).collect::<Vec<_>>())?, length, count })
    }

    /// Of so many results for each row.
    fn shape_with(&self, results: usize) -> Vec<usize> {
        [&self.view.shape()[..self.view.shape().len() - 1], &[results]].concat()
    }

    /// Rows are read several times, so those that interleave are first copied apart.
    fn copied_apart(&self, device: &Device) -> Result<Option<Buffer<T>>, Error> {
        let stride = self.view.layout.strides[self.view.shape().len() - 1];
        (stride.unsigned_abs() > 1 && self.length > 1).then(|| device.map(&Same, &self.view)).transpose()
    }
}

/// What puts an unsorted result in its place: its row, and then its rank.
#[derive(Clone, Copy, DeviceValue)]
struct PlaceOfResult {
    k: u64,
}

#[device_fn]
impl<T: Scalar> DeviceFn<(Indexed<T>, u64)> for PlaceOfResult {
    type Out = (u64, u64, u32);

    fn call(&self, (result, position): (Indexed<T>, u64)) -> (u64, u64, u32) {
        (position / self.k, !key_of(result.value), result.index as u32)
    }
}

/// Where a quantile lies: `share` of the way between the keys in two places of its row.
#[derive(Clone, Copy, DeviceValue)]
struct Between {
    lower: usize,
    upper: usize,
    share: f64,
}

/// Gives the quantile at each position of the results.
#[derive(Clone, Copy, DeviceValue)]
struct Interpolation<'a, T: Scalar> {
    /// So many for each row, the first of which is its greatest.
    keys: Table<'a, u64>,
    keys_each: usize,
    quantiles: Table<'a, Between>,
    element: PhantomData<T>,
}

#[device_fn]
impl<T: Scalar> DeviceFn<u64> for Interpolation<'_, T> {
    type Out = T::Real;

    fn call(&self, position: u64) -> T::Real {
        let first = position as usize / self.quantiles.len() * self.keys_each;
        let Between { lower, upper, share } = self.quantiles[position as usize % self.quantiles.len()];
        if self.keys_each == 0 || number_of::<T>(self.keys[first]).is_nan() {
            return f64::NAN.convert();
        }
        let (low, high) =
            (number_of::<T>(self.keys[first + lower]), number_of::<T>(self.keys[first + upper]));
        let gap = high - low;
        let quantile = if low == high {
            low
        } else if gap.is_infinite() {
            low * (1.0 - share) + high * share
        } else if share < 0.5 {
            low + gap * share
        } else {
            high - gap * (1.0 - share)
        };
        quantile.convert()
    }
}

/// The ranks that these quantiles of a row need, rising from 0 for the greatest, and where each lies among them.
fn ranks_for(fractions: &[f64], length: usize) -> Result<(Vec<u32>, Vec<Between>), Error> {
    if let Some(position) = fractions.iter().position(|fraction| !(0.0..=1.0).contains(fraction)) {
        return Err(Error::BadFraction { position, fraction: fractions[position] });
    }
    let last = length.saturating_sub(1) as f64;
    let ranks_of = |fraction: &f64| {
        [(fraction * last).floor(), (fraction * last).ceil()].map(|index| (last - index) as u32)
    };
    // The greatest shows whether the row has a NaN.
    let mut ranks: Vec<u32> = fractions.iter().flat_map(ranks_of).chain([0]).filter(|_| length > 0).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let between = |fraction: &f64| {
        let [lower, upper] = ranks_of(fraction).map(|rank| ranks.partition_point(|&other| other < rank));
        Between { lower, upper, share: (fraction * last).fract() }
    };
    let quantiles = fractions.iter().map(between).collect();
    Ok((ranks, quantiles))
}

impl Device {
    /// Queues finding the `k` greatest elements of each row along `axis`, greatest first, with their indices. NaNs rank
    /// above all else, and the first of equal elements wins. The results are row-major over the other axes, and then `k`.
    ///
    /// It fails if there is no such axis, or if `k` is longer than it.
    ///
    /// ```
    /// let device = redop_runtime::Device::best()?;
    /// let top = device.top_k(&device.upload(&[0.5f32, 9.0, -1.0, 9.0])?, 0, 3)?.to_vec()?;
    /// assert_eq!(top.iter().map(|top| top.index).collect::<Vec<_>>(), [1, 3, 0]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn top_k<T: Scalar>(
        &self,
        input: impl Single<Element = T>,
        axis: usize,
        k: usize,
    ) -> Result<Buffer<Indexed<T>>, Error> {
        let rows = Rows::new(input.array(), axis)?;
        // SAFETY: the call stores every result.
        unsafe {
            self.with_new(rows.count * k.min(rows.length), |results| {
                self.top_k_into(input.array(), axis, k, results)
            })
        }
    }

    /// [`top_k`](Self::top_k), into an output that the caller has, such as `(values, Narrow(indices))`. It also fails
    /// unless that has the results' shape, or as many places in one dimension.
    pub fn top_k_into<T: Scalar>(
        &self,
        input: impl Single<Element = T>,
        axis: usize,
        k: usize,
        mut output: impl Output<Indexed<T>>,
    ) -> Result<(), Error> {
        let rows = Rows::new(input.array(), axis)?;
        if k > rows.length {
            return Err(Error::KTooLarge { k, len: rows.length });
        }
        let copy = rows.copied_apart(self)?;
        let view = copy.as_ref().map_or(Ok(rows.view.clone()), |copy| copy.view(rows.view.shape()))?;
        let is_sorted = k <= MAX_SORTED || self.planned_target().is_none();
        let selection = Selection::Top { k: k as u64, is_sorted };
        if is_sorted {
            // SAFETY: `k` is within a row. `Output` is sealed, and describes the results.
            return unsafe { self.select(&view, selection, None, &output_parts(&mut output)) };
        }
        let (op, inputs) = (Erased::mapping::<T, _>(&RANKING), [view.part()]);
        let request = GroupRequest::Select { key_bits: key_bits::<T>(), selection };
        self.check(&op.operator.info, &inputs, Over::Grouped(request.into()))?
            .check_outputs(&output_parts(&mut output))?;

        let len = rows.count * k;
        // SAFETY: as above, and the call stores every result.
        let unsorted = unsafe {
            self.with_new::<Indexed<T>>(len, |mut results| {
                self.select(&view, selection, None, &output_parts(&mut results))
            })
        }?;
        let places = self.map(&PlaceOfResult { k: k as u64 }, (&unsorted, View::counting(&[len])?))?;
        let bytes_below = |end: usize| end.next_power_of_two().ilog2().div_ceil(8);
        let fields =
            [(0, bytes_below(rows.length)), (4, key_bits::<T>().div_ceil(8)), (12, bytes_below(rows.count))];
        let (_, sorted) = self.sort(
            places,
            (&unsorted, &[len]),
            fields.into_iter().flat_map(|(first, bytes)| first..first + bytes),
        )?;
        self.map_into(&Same, sorted.view(&rows.shape_with(k))?, output)
    }

    /// Queues finding quantiles of each row along `axis`, one for each fraction from 0 to 1, so 0.5 gives the median.
    /// They interpolate between two elements, as NumPy's do by default. A row that is empty or has a NaN gives NaN. The
    /// results are row-major over the other axes, and then the fractions.
    ///
    /// It fails if there is no such axis, or a fraction is out of range.
    ///
    /// ```
    /// let device = redop_runtime::Device::best()?;
    /// let latencies = device.upload(&[40u32, 10, 30, 20])?;
    /// assert_eq!(device.quantiles(&latencies, 0, &[0.5, 1.0])?.to_vec()?, [25.0, 40.0]);
    /// # Ok::<(), redop_runtime::Error>(())
    /// ```
    pub fn quantiles<T: Scalar>(
        &self,
        input: impl Single<Element = T>,
        axis: usize,
        fractions: &[f64],
    ) -> Result<Buffer<T::Real>, Error> {
        let len = Rows::new(input.array(), axis)?.count.saturating_mul(fractions.len());
        // SAFETY: the call stores every result.
        unsafe { self.with_new(len, |results| self.quantiles_into(input, axis, fractions, results)) }
    }

    /// [`quantiles`](Self::quantiles), into an output that the caller has. It also fails unless that has the results'
    /// shape, or as many places in one dimension.
    pub fn quantiles_into<T: Scalar>(
        &self,
        input: impl Single<Element = T>,
        axis: usize,
        fractions: &[f64],
        output: impl Output<T::Real>,
    ) -> Result<(), Error> {
        let rows = Rows::new(input.array(), axis)?;
        let (ranks, quantiles) = ranks_for(fractions, rows.length)?;
        let copy = rows.copied_apart(self)?;
        let view = copy.as_ref().map_or(Ok(rows.view.clone()), |copy| copy.view(rows.view.shape()))?;

        let (keys_each, ranks) = (ranks.len(), self.upload(&ranks)?);
        let mut keys = self.zeros::<u64>(rows.count.saturating_mul(keys_each))?;
        let shape = rows.shape_with(keys_each);
        for first in (0..keys_each).step_by(MAX_RANKS) {
            let batch = first..keys_each.min(first + MAX_RANKS);
            let mut part = keys.view_mut(&shape)?.narrow(shape.len() - 1, batch.clone())?;
            let selection = Selection::Ranks { count: batch.len() as u64 };
            // SAFETY: the ranks rise, and are within a row. Each gives a `u64`.
            unsafe {
                self.select(&view, selection, Some(ranks.slice(batch)?), &output_parts::<u64, _>(&mut part))
            }?;
        }
        let quantiles = self.upload(&quantiles)?;
        let interpolation = Interpolation::<T> {
            keys: keys.table(),
            keys_each,
            quantiles: quantiles.table(),
            element: PhantomData,
        };
        self.map_into(&interpolation, View::counting(&rows.shape_with(fractions.len()))?, output)
    }

    /// # Safety
    ///
    /// The selection must be within a row, with any ranks as it says, and the outputs must take what it gives.
    unsafe fn select<T: Scalar>(
        &self,
        rows: &View<T>,
        selection: Selection,
        ranks: Option<View<u32>>,
        outputs: &[OutputPart],
    ) -> Result<(), Error> {
        let (request, ranks) =
            (GroupRequest::Select { key_bits: key_bits::<T>(), selection }, ranks.map(|ranks| ranks.part()));
        let over = Over::Grouped(Grouped { request, side: ranks.as_ref(), others: &[] });
        // SAFETY: as the caller promises, and the function gives keys of that many bits.
        unsafe { self.run_parts(&Erased::mapping::<T, _>(&RANKING), &[rows.part()], over, outputs) }
    }
}
