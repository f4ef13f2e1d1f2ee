//! Queries 1 and 6 of TPC-H, with exact decimals, checked against its published answers for scale factor 1.

use redop::closure;
use redop::ops::{Each, Sum};
use redop::prelude::*;
use redop_runtime::{Buffer, Device, Error};
use tpchgen::distribution::Distributions;
use tpchgen::generators::LineItemGenerator;
use tpchgen::q_and_a::answers_sf1::{Q1_ANSWER, Q6_ANSWER};
use tpchgen::text::TextPool;

// In days since 1970.
const START_OF_1994: i32 = 8766;
const START_OF_1995: i32 = 9131;
const SEPTEMBER_2_1998: i32 = 10_471;

/// The return flags and the line statuses, in the order of query 1's groups.
const FLAGS: [char; 3] = ['A', 'N', 'R'];
const STATUSES: [char; 2] = ['F', 'O'];

/// The quantity, price, discount and tax. All but the first are in hundredths.
type Amounts = (i64, i64, i64, i64);
/// The ship date, the return flag and the line status.
type Shipping = (i32, u8, u8);

/// The columns that the queries read.
pub struct LineItems {
    quantity: Buffer<i64>,
    price: Buffer<i64>,
    discount: Buffer<i64>,
    tax: Buffer<i64>,
    shipped: Buffer<i32>,
    flag: Buffer<u8>,
    status: Buffer<u8>,
}

/// The table's rows.
pub fn generate(scale_factor: f64) -> Vec<(Amounts, Shipping)> {
    // No query here reads the comments, so they can come from a small pool of text.
    let distributions = Distributions::static_default();
    let text = TextPool::new(1 << 16, distributions);
    let items =
        LineItemGenerator::new_with_distributions_and_text_pool(scale_factor, 1, 1, distributions, &text);
    let rows = items.iter().map(|item| {
        let letters = [item.l_returnflag, item.l_linestatus].map(|letter| letter.as_bytes()[0]);
        (
            (item.l_quantity, item.l_extendedprice.0, item.l_discount.0, item.l_tax.0),
            (item.l_shipdate.to_unix_epoch(), letters[0], letters[1]),
        )
    });
    rows.collect()
}

impl LineItems {
    /// Uploads each column.
    pub fn new(device: &Device, rows: &[(Amounts, Shipping)]) -> Result<Self, Error> {
        let (decimals, others): (_, (Vec<_>, Vec<_>, Vec<_>)) = rows.iter().copied().collect();
        let (quantity, price, discount, tax): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = decimals;
        let (shipped, flag, status) = others;
        Ok(Self {
            quantity: device.upload(&quantity)?,
            price: device.upload(&price)?,
            discount: device.upload(&discount)?,
            tax: device.upload(&tax)?,
            shipped: device.upload(&shipped)?,
            flag: device.upload(&flag)?,
            status: device.upload(&status)?,
        })
    }

    /// For each flag and status: the sums of the quantity, price, discounted price, charge and discount, and the count.
    pub fn query_1(&self, device: &Device) -> Result<Buffer<[i64; 6]>, Error> {
        let group = closure!(|_amounts: Amounts, shipping: Shipping| {
            let (shipped, flag, status) = shipping;
            let of_flag = u8::from(flag >= b'N') + u8::from(flag >= b'R');
            (shipped <= SEPTEMBER_2_1998).then_some(2 * of_flag + u8::from(status == b'O'))
        });
        let terms = closure!(|amounts: Amounts, _shipping: Shipping| {
            let (quantity, price, discount, tax) = amounts;
            let discounted = price * (100 - discount);
            [quantity, price, discounted, discounted * (100 + tax), discount, 1]
        });
        let columns = (
            (&self.quantity, &self.price, &self.discount, &self.tax),
            (&self.shipped, &self.flag, &self.status),
        );
        device.reduce_bins(&Each(Sum).map_input(terms), columns, &group, FLAGS.len() * STATUSES.len())
    }

    /// The revenue, in ten-thousandths.
    fn query_6(&self, device: &Device) -> Result<i64, Error> {
        let revenue = closure!(|shipped: i32, quantity: i64, price: i64, discount: i64| {
            let counts = (START_OF_1994..START_OF_1995).contains(&shipped)
                && (5..=7).contains(&discount)
                && quantity < 24;
            if counts { price * discount } else { 0 }
        });
        device.reduce(&Sum.map_input(revenue), (&self.shipped, &self.quantity, &self.price, &self.discount))
    }
}

/// A quotient, rounded to two places.
fn decimal(dividend: i64, divisor: i64) -> String {
    let hundredths = (200 * i128::from(dividend) / i128::from(divisor) + 1) / 2;
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

/// The cells of a published answer, without its heading.
fn cells(answer: &str) -> Vec<Vec<&str>> {
    answer.trim().lines().skip(1).map(|line| line.split('|').map(str::trim).collect()).collect()
}

fn main() -> Result<(), Error> {
    let device = Device::best()?;
    let items = LineItems::new(&device, &generate(1.0))?;

    let groups = items.query_1(&device)?.to_vec()?.into_iter().enumerate().filter(|(_, sums)| sums[5] > 0);
    let line = |(group, [quantity, price, discounted, charge, discount, count]): (usize, [i64; 6])| {
        let names = [FLAGS[group / 2], STATUSES[group % 2]].map(String::from);
        let sums = [(quantity, 1), (price, 100), (discounted, 10_000), (charge, 1_000_000)];
        let means = [(quantity, count), (price, 100 * count), (discount, 100 * count)];
        let numbers = sums.into_iter().chain(means).map(|(dividend, divisor)| decimal(dividend, divisor));
        names.into_iter().chain(numbers).chain([count.to_string()]).collect::<Vec<_>>()
    };
    let report: Vec<_> = groups.map(line).collect();
    assert_eq!(report, cells(Q1_ANSWER));
    report.iter().for_each(|line| println!("{}", line.join(" | ")));

    let revenue = decimal(items.query_6(&device)?, 10_000);
    assert_eq!(revenue, cells(Q6_ANSWER)[0][0]);
    println!("on {device}: the revenue is {revenue}, and both queries give the published answers");
    Ok(())
}
