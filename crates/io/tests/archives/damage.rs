//! A damaged file gives a value or an error, and one of flujo's never gives other draws.

use std::ops::Range;
use std::sync::LazyLock;

use flujo_io::FileError;
use hdf5_writer::{AttributeBuilder, DatasetBuilder, Hdf5Builder, WriteOptions, jenkins_lookup3};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{bytes_of, cases, example, fixture, read};

static OURS: LazyLock<Vec<u8>> = LazyLock::new(|| bytes_of(&example()));
static OTHERS: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    ["pymc.nc", "arviz.nc", "stan_1.csv"].map(|name| std::fs::read(fixture(name)).unwrap())
});

#[derive(Clone, Debug)]
enum Damage {
    Cut,
    Flip(u8),
    Fill(u8, usize),
    Size(u64),
}

fn damages() -> impl Strategy<Value = Vec<(Index, Damage)>> {
    let damage = prop_oneof![
        1 => Just(Damage::Cut),
        6 => (1..=255_u8).prop_map(Damage::Flip),
        2 => (prop::sample::select(vec![0, 255]), 1..600_usize).prop_map(|(byte, length)| Damage::Fill(byte, length)),
        4 => (16..64_u32, 0..2_u64).prop_map(|(power, less)| Damage::Size((1 << power) - less)),
    ];
    prop::collection::vec((any::<Index>(), damage), 1..3)
}

fn apply(bytes: &mut Vec<u8>, at: usize, damage: &Damage) {
    let rest = bytes.iter_mut().skip(at);
    match *damage {
        Damage::Cut => bytes.truncate(at),
        Damage::Flip(bits) => rest.take(1).for_each(|byte| *byte ^= bits),
        Damage::Fill(value, length) => rest.take(length).for_each(|byte| *byte = value),
        Damage::Size(size) => rest.zip(size.to_le_bytes()).for_each(|(byte, new)| *byte = new),
    }
}

/// HDF5's object headers, each of which is followed by its checksum.
fn headers(file: &[u8]) -> Vec<Range<usize>> {
    let header = |start: usize| {
        let flags = usize::from(file[start + 5]);
        let (first, width) =
            (start + 6 + (flags & 0x20) / 2 + (flags & 0x10) / 4, 1 << (flags & 3));
        let length =
            file[first..first + width].iter().rfold(0, |high, &low| high << 8 | low as usize);
        start..first + width + length
    };
    memchr::memmem::find_iter(file, b"OHDR\x02").map(header).collect()
}

proptest! {
    #![proptest_config(cases(1000))]

    #[test]
    fn a_damaged_fit_is_refused_or_unharmed(damages in damages()) {
        let mut bytes = OURS.clone();
        damages.iter().for_each(|(at, damage)| apply(&mut bytes, at.index(OURS.len()), damage));
        if let Ok(archive) = read(&[bytes]) {
            prop_assert_eq!(archive, example());
        }
    }
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn another_programs_damaged_file_gives_a_value_or_names_itself(file in 0..3_usize, damages in damages()) {
        let (whole, mut bytes) = (&OTHERS[file], OTHERS[file].clone());
        damages.iter().for_each(|(at, damage)| apply(&mut bytes, at.index(whole.len()), damage));
        prop_assert!(read(&[bytes]).err().is_none_or(|error| error.to_string().contains("0.csv")));
    }

    /// A faulty writer gives wrong headers their right checksums, so that the damage goes deeper.
    #[test]
    fn wrong_headers_never_give_more_numbers_than_the_file_could_hold(
        file in 0..3_usize,
        header in any::<Index>(),
        damages in damages(),
    ) {
        let mut bytes = [&*OURS, &OTHERS[0], &OTHERS[1]][file].clone();
        let header = header.get(&headers(&bytes)).clone();
        for (at, damage) in damages.iter().filter(|(_, damage)| !matches!(damage, Damage::Cut)) {
            apply(&mut bytes, header.start + at.index(header.len().min(200)), damage);
        }
        let checksum = jenkins_lookup3(&bytes[header.clone()]);
        bytes[header.end..][..4].copy_from_slice(&checksum.to_le_bytes());
        if let Ok(archive) = read(&[&bytes]) {
            let numbers: usize = archive.posterior.variables().iter().map(|it| it.flat().len()).sum();
            prop_assert!(8 * numbers <= 1100 * bytes.len());
        }
    }
}

fn encoded(builder: Hdf5Builder) -> Vec<u8> {
    builder.into_plan().unwrap().encode(WriteOptions::default()).unwrap()
}

#[test]
fn a_size_that_the_file_cannot_hold_is_refused_before_it_is_allocated() {
    for shape in [vec![4, 1 << 28], vec![1 << 30, 1 << 29], vec![0, 1 << 60]] {
        let empty = DatasetBuilder::typed::<f64>("posterior/a", shape).fill_value([0; 8]);
        let error = read(&[encoded(Hdf5Builder::new().dataset(empty))]).unwrap_err().to_string();
        assert!(
            error.contains("`a` cannot be read, as it is larger than the file allows"),
            "{error}"
        );
    }
}

#[test]
fn a_group_that_contains_itself_is_harmless() {
    let inner = AttributeBuilder::fixed_string("a", "b");
    let mut bytes = encoded(Hdf5Builder::new().group_attribute("posterior/loop", inner));
    let group = headers(&bytes).into_iter().find_map(|header| {
        Some((memchr::memmem::find(&bytes[header.clone()], b"loop")? + header.start + 4, header))
    });
    let (link, header) = group.unwrap();
    bytes[link..][..8].copy_from_slice(&(header.start as u64).to_le_bytes());
    let checksum = jenkins_lookup3(&bytes[header.clone()]);
    bytes[header.end..][..4].copy_from_slice(&checksum.to_le_bytes());
    assert!(read(&[bytes]).unwrap_err().to_string().contains("has no group `posterior` with"));
}

#[test]
fn one_wrong_bit_in_a_draw_names_its_variable() {
    let draw = example().posterior.element("a[north, 1]").unwrap()[[1, 2]];
    let mut bytes = OURS.clone();
    bytes[memchr::memmem::find(&OURS, &draw.to_le_bytes()).unwrap()] ^= 1;
    let error = read(&[bytes]).unwrap_err().to_string();
    assert!(
        error.contains("is damaged: `a` in `posterior` does not match its checksum"),
        "{error}"
    );
    assert!(read(&[&OURS[..OURS.len() - 1]]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_later_format_is_refused_by_name() {
    let later = Hdf5Builder::new()
        .attribute(AttributeBuilder::scalar("flujo_format", 2_i64).unwrap())
        .attribute(AttributeBuilder::fixed_string("flujo_version", "3.1.0"));
    let error = read(&[encoded(later)]).unwrap_err();
    assert!(matches!(error, FileError::LaterFormat { found: 2, known: 1, .. }));
    assert!(error.to_string().contains("is in format 2, from flujo 3.1.0"));
}
