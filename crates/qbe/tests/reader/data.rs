//! Data, types and literals.

use crate::{assert_prints, read};
use tinsmith_ir::{DataItem, Linkage};

#[track_caller]
fn items(fields: &str) -> Vec<DataItem> {
    read(format!("data $x = {{ {fields} }}")).data.first().unwrap().items.clone()
}

fn bytes(bytes: &[u8]) -> DataItem {
    DataItem::Bytes(bytes.to_vec())
}

#[test]
fn numbers_keep_their_low_bits() {
    assert_eq!(items("b 18446744073709551615 257, h -2, w 010"), [bytes(b"\xff\x01\xfe\xff\x0a\0\0\0")]);
    assert_eq!(items("l -9223372036854775808"), [bytes(&i64::MIN.to_le_bytes())]);
    assert_eq!(items("b 000000000000000000000000007"), [bytes(b"\x07")]);
}

#[test]
fn escapes_are_those_of_gnu_as() {
    let text = r#"b "\b\f\n\r\t\v\\\"\q\0\18\1011\777\x41 \x1234g\X7a\x""#;
    assert_eq!(items(text), [bytes(b"\x08\x0c\n\r\t\x0b\\\"q\0\x018A1\xffA \x34gz\0")]);
    assert_eq!(items("b \"a\nb\r\nc\r#\\\r\n\""), [bytes(b"a\nb\nc\r#\n")]);
    assert_eq!(read(b"data $x={b \"\xff\0\"}").data.first().unwrap().items, [bytes(b"\xff\0")]);
}

#[test]
fn only_short_runs_of_zeros_join_bytes() {
    assert_eq!(items(""), []);
    assert_eq!(items("z 0, b \"\", z 1 2,"), [DataItem::Zeros(3)]);
    assert_eq!(items("b 1, z 2, b 3, z 2000000000"), [bytes(b"\x01\0\0\x03"), DataItem::Zeros(2_000_000_000)]);
    assert_eq!(items("b 1, z 16, z 17"), [bytes(&[&[1][..], &[0; 16]].concat()), DataItem::Zeros(17)]);
    assert_eq!(items("z 2147483647"), [DataItem::Zeros(2_147_483_647)]);
}

#[test]
fn addresses_have_offsets_and_widths() {
    assert_prints(&read("data $x = { l $x + -8 $\"x\"+3, w $y }"), &["ptr @x-8", "ptr @x+3", "i32 @y"]);
}

#[test]
fn floats_round_to_nearest() {
    let doubles = [
        ("1.5e3", 1500.0),
        ("-0", -0.0),
        ("+.5", 0.5),
        ("inf", f64::INFINITY),
        ("-nan", -f64::NAN),
        ("0x1.8p1", 3.0),
        ("-0X.Cp+2", -3.0),
        ("0x0p99", 0.0),
        ("0x10", 16.0),
        ("0x1.00000000000008p0", 1.0),
        ("0x1.000000000000080000001p0", 1.0 + f64::EPSILON),
        ("0x1.00000000000018p0", 1.0 + 2.0 * f64::EPSILON),
        ("0x1.fffffffffffffp1023", f64::MAX),
        ("0x1.fffffffffffff8p1023", f64::INFINITY),
        ("0x1p1024", f64::INFINITY),
        ("0x1.8p2000", f64::INFINITY),
        ("0x1p-1074", f64::from_bits(1)),
        ("0x1p-1075", 0.0),
        ("0x1p88888888888888888888888", f64::INFINITY),
        ("0x1p-88888888888", 0.0),
        ("0x1.1p-1075", f64::from_bits(1)),
        ("0xffffffffffffffffp-2000", 0.0),
    ];
    for (text, value) in doubles {
        assert_eq!(items(&format!("d d_{text}")), [bytes(&value.to_le_bytes())], "{text}");
    }
    // Rounding to a double first would give 1.
    assert_eq!(items("s s_1.00000005960464477539062501"), [bytes(&(1.0 + f32::EPSILON).to_le_bytes())]);
}

#[test]
fn hexadecimal_singles_round_as_the_hardware_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let (significand, exponent) = (random.u64(..) >> random.u32(11..64), random.i32(-210..140));
        let expected = (significand as f64 * 2f64.powi(exponent)) as f32;
        assert_eq!(items(&format!("s s_0x{significand:x}p{exponent}")), [bytes(&expected.to_le_bytes())]);
    }
}

#[test]
fn linkage_reaches_the_definition() {
    let module =
        read("export\nthread section \".t\" \"awT\"\ndata $a = align 4096 { z 1 } section \".s\" data $b = {}");
    let pieces = ["export data a [align(4096), thread_local, section(\".t\", \"awT\")]", "[align(8), section(\".s\")]"];
    assert_prints(&module, &pieces);
}

#[test]
fn common_data_is_global_and_merges() {
    let module = read("common data $c = align 16 { z 4 } common data $c = { z 40 }");
    let [data] = &*module.data else { panic!("{module:?}") };
    assert_eq!((data.size(), data.alignment), (40, 16));
    assert_eq!(module.declarations.symbols[data.symbol].linkage, Linkage::Export);
}

#[test]
fn types_are_laid_out_as_in_c() {
    let module = read(
        "type :a = { b, w 2, h, }  type :e = {}  type :u = { { b 9 } { d }, { :e } }  type :o = align 16 { 32 }
         type :a = align 32\n{ :a 2,\n l 0 }  type :last = { :a }  type :z = align 0 { b }",
    );
    let layouts: Vec<_> = module.declarations.aggregates.iter().map(|each| (each.size, each.alignment)).collect();
    assert_eq!(layouts, [(16, 4), (0, 1), (16, 8), (32, 16), (32, 32), (32, 32), (1, 1)]);
}
