//! What a host sees of a module: its exports and imports, its memory, its names and its traps.

use crate::{assert_script_passes, compile};
use tinsmith::{Options, Target};

#[test]
fn values_cross_as_webassembly_says() {
    let program = "
        declare function pair(i64) -> i32, f32
        export function same(a:i32, b:i64, c:f32, d:f64, p:ptr) -> i32, i64, f32, f64, ptr {
            return a, b, c, d, p
        }
        export function bytes(x:i32) -> i8 signed, i8 unsigned {
            low:i8 = trunc x
            return low, low
        }
        export function through(x:i64) -> i32, f32 {
            a, b = call @pair(x)
            return a, b
        }";
    let script = "
        const m = load({ pair: (x) => [Number(x) + 2 ** 32, 0.1] });
        assert.deepEqual(m.same(2 ** 32 - 1, 2n ** 63n, 0.1, -0, 8), [-1, -(2n ** 63n), Math.fround(0.1), -0, 8]);
        assert.throws(() => m.same(1, 2, 3, 4, 5), TypeError);
        assert.deepEqual(m.bytes(0x1ff), [-1, 255]);
        assert.deepEqual(m.through(5n), [5, Math.fround(0.1)]);
        assert.equal(m.memory, undefined);";
    assert_script_passes("values.tin", program, script);
}

#[test]
fn pointers_are_32_bits_and_memory_grows() {
    let program = "
        declare function grow() -> i32
        export data packed { i32 @packed+4, i32 -1 }
        export function follow(p:ptr) -> ptr {
            next:ptr = load p
            return next
        }
        export function link(p:ptr, next:ptr) {
            store p, next
            return
        }
        export function store_grown(p:ptr) {
            x = call @grow()
            store p, x
            return
        }";
    let script = "
        const m = load({ grow: () => m.memory.grow(2) }), words = () => new Int32Array(m.memory.buffer);
        const [packed, heap, size] = [Number(m.packed), Number(m.__heap_base), m.memory.buffer.byteLength];
        assert.equal(m.follow(packed), packed + 4);
        m.link(packed, heap);
        assert.deepEqual([...words().subarray(packed / 4, packed / 4 + 2)], [heap, -1]);
        assert.throws(() => m.follow(size));
        m.store_grown(size);
        assert.equal(m.follow(size), size / 65536);
        assert.equal(m.follow(packed), heap);";
    assert_script_passes("pointers.tin", program, script);
}

#[test]
fn qbe_il_has_wide_addresses_and_sloppy_calls() {
    let program = r#"
        data $cell = { w 5, w 6 }
        export function w $far(l %high) {
        @start
            %p =l add $cell, %high
            %q =l add %p, 4
            %x =w loadw %q
            ret %x
        }
        function w $three(w %a, l %b, d %c) {
        @start
            ret %a
        }
        function $keep(w %a) {
        @start
            storew %a, $cell
            ret
        }
        function d $keep_twice(w %a) {
        @start
            %b =w add %a, %a
            storew %b, $cell
            ret d_1
        }
        export data $keepers = { l $keep_twice, l $keep }
        export function w $dropping(l %offset) {
        @start
            %p =l add $keepers, %offset
            %f =l loadl %p
            call %f(w 21)
            %x =w loadw $cell
            ret %x
        }
        export function w $sloppy() {
        @start
            call $three(w 1, l 2, d d_3, w 4)
            %x =w call $three(env 9, l 7)
            call $note(w %x)
            %y =l call $note(l 8)
            ret %y
        }"#;
    let script = "
        const notes = [], m = load({ note: (x) => (notes.push(x), x) });
        assert.equal(m.far(3n << 32n), 6);
        assert.deepEqual([m.dropping(0n), m.dropping(8n)], [42, 21]);
        assert.equal(m.sloppy(), 8);
        assert.deepEqual(notes, [7, 8n]);";
    assert_script_passes("narrowed.ssa", program, script);
}

#[test]
fn imports_are_functions_and_addresses() {
    let program = r#"
        declare symbol outside
        declare weak symbol absent
        declare function twice(i32) -> i32
        declare function log(i32, ...)
        data cells { ptr @outside+3, ptr @twice }
        export data count { i32 0 }
        data first [section(".init_array")] { ptr @set_up }
        function set_up() {
            store @count, 41:i32
            return
        }
        export function addresses() -> ptr, ptr, ptr, ptr {
            stored:ptr = load @cells [volatile]
            return stored, @outside+1, @absent, @set_up
        }
        export function apply(x:i32) -> i32 {
            callee:ptr = load @cells+8 [volatile]
            y = call_indirect callee(x): (i32) -> i32
            call @log(3, y, 2.5:f64, -9:i64)
            return y
        }"#;
    let script = "
        assert.throws(() => load({ outside: 1, log() {} }), /twice/);
        const view = () => new DataView(m.memory.buffer), logged = [];
        const log = (n, p) => logged.push(n, view().getInt32(p, true), view().getFloat64(p + 8, true), view().getBigInt64(p + 16, true));
        const m = load({ outside: 5000, twice: (x) => 2 * x, log }), [stored, direct, absent, set_up] = m.addresses();
        assert.deepEqual([stored, direct, absent], [5003, 5001, 0]);
        assert.equal(m.apply(21), 42);
        assert.deepEqual(logged, [3, 42, 2.5, -9n]);
        m._initialize();
        assert.equal(view().getInt32(Number(m.count), true), 41);
        assert.equal(typeof (isWasm ? m.__indirect_function_table.get(set_up) : m.__indirect_function_table[set_up]), 'function');";
    assert_script_passes("imports.tin", program, script);
}

#[test]
fn aggregates_and_vectors_cross() {
    let program = "
        type %point = struct {i32, i32}
        export function flipped(p:ptr by_value %point) -> ptr by_value %point {
            x:i32 = load p
            y:i32 = load p+4
            store p, y
            store p+4, x
            return p
        }
        function doubled(a:i32, lanes:i32x4) -> i32x4, i32 [inline(never)] {
            sum = iadd lanes, lanes
            return sum, a
        }
        export function total(x:i32) -> i32 {
            lanes:i32x4 = splat x
            twice, one = call @doubled(1, lanes)
            sum = reduce_add twice
            all = iadd sum, one
            return all
        }";
    let script = "
        const m = load({}), heap = Number(m.__heap_base), words = new Int32Array(m.memory.buffer, heap, 4);
        words.set([1, 2]);
        m.flipped(heap + 8, heap);
        assert.deepEqual([...words.subarray(2)], [2, 1]);
        assert.equal(m.total(5), 41);";
    assert_script_passes("aggregates.tin", program, script);
}

#[test]
fn a_trap_brings_its_reason() {
    let program = "
        export function check(x:i64) {
            trap_if x, user(7)
            trap
        }
        export function read(p:ptr) -> i32 {
            x:i32 = load p+8 [traps(null_reference)]
            return x
        }
        export function write(p:i64) {
            store p, 1:i32 [traps]
            return
        }
        export function reserve(size:i64) -> ptr {
            p = alloca size
            store p, 1:i8 [volatile]
            return p
        }
        export function descend(outer:ptr) {
            slot room = 100000
            store &room, outer [volatile]
            call @descend(&room)
            return
        }";
    let script = "
        const m = load({}), size = BigInt(m.memory.buffer.byteLength), first = m.reserve(16n);
        assert.equal(reason(m, () => m.check(1n << 40n)), 256 + 7);
        assert.equal(reason(m, () => m.check(0n)), 0);
        assert.equal(reason(m, () => m.read(0)), 3);
        m.write(size - 4n);
        for (const address of [size - 3n, (1n << 32n) + 4096n, -1n]) assert.equal(reason(m, () => m.write(address)), 2);
        const top = m.__stack_pointer?.value;
        for (const run of [() => m.reserve(1n << 32n), () => m.reserve(1n << 30n), () => m.descend(0)]) {
          assert.equal(reason(m, run), 1);
          if (isWasm) m.__stack_pointer.value = top;
          assert.equal(m.reserve(16n), first);
        }
        if (!isWasm) assert.throws(() => m.read(0), { name: 'Trap', message: 'null_reference' });";
    assert_script_passes("traps.tin", program, script);
}

#[test]
fn tail_calls_do_not_grow_the_stack() {
    let step = |own, other, answer| {
        format!(
            "export function {own}(n:i32) -> i32 [inline(never)] {{\nslot room = 64\nstore &room, n [volatile]\n\
             brnz n, more, done\nmore:\nless = isub n, 1\ntail_call @{other}(less)\ndone:\nreturn {answer}\n}}\n"
        )
    };
    let program = step("is_even", "is_odd", 1) + &step("is_odd", "is_even", 0);
    assert_script_passes("tail.tin", &program, "assert.equal(load({}).is_odd(1000001), 1);");
}

#[test]
fn the_bits_of_a_nan_survive() {
    let program = "
        function pair(x:f64, y:f32) -> f64, f32 [inline(never)] {
            negated = fneg x
            return negated, y
        }
        export function round_trip(p:ptr, wide:i64) -> i64 {
            x:f64 = bitcast wide
            y:f32 = load p
            a, b = call @pair(x, y)
            store p+4, b
            bits:i64 = bitcast a
            return bits
        }";
    let script = "
        const m = load({}), heap = Number(m.__heap_base), words = new Int32Array(m.memory.buffer, heap, 2);
        // Often enough for the engine to optimize it.
        for (let turn = 1; turn < 100000; turn++) {
          words[0] = 0x7f800000 + turn;
          const wide = (0x7ffn << 52n) + BigInt(turn);
          assert.equal(m.round_trip(heap, wide), wide - 2n ** 63n);
          assert.equal(words[1], words[0]);
        }";
    assert_script_passes("nans.tin", program, script);
}

#[test]
fn names_and_strings_stay_text() {
    let names = [
        "class",
        "default",
        "__proto__",
        "constructor",
        "Math",
        "undefined",
        "eval",
        "v0",
        "$view",
        "a.b",
        "a_b",
        "1st",
        "",
        "memory",
        "__link_",
        "héllo wörld",
        "*/ throw 1; /*",
        "</script>",
        "\\\"; throw 1; //",
        "two\\nlines\u{2028}",
        "${x}`",
    ];
    let mut program = String::from("declare function toString() -> i32\n");
    for (number, name) in names.iter().enumerate() {
        program += &format!(
            "export function \"{name}\"(x:i32) -> i32, ptr, ptr {{\ny = imul x, {number}\nz = call @toString()\nsum = iadd y, z\n\
             return sum, @text{number}, @\"{name}\"\n}}\ndata text{number} {{ \"{name}\\x00\" }}\n"
        );
    }
    program += "export data binary { \"\\xff\\x00\\xc3(\\x5c\" }";
    let script = format!(
        "if (!isWasm) assert.throws(() => load({{}}), /toString/);
         const m = load({{ toString: () => 1 }}), memory = Buffer.from(m._memory.buffer);
         [{}].forEach((name, number) => {{
           const [result, text] = m[name](3);
           assert.equal(result, 3 * number + 1);
           assert.equal(memory.toString('utf8', text, memory.indexOf(0, text)), name);
         }});
         assert.deepEqual([...memory.subarray(Number(m.binary), Number(m.binary) + 5)], [255, 0, 195, 40, 92]);",
        names.map(|name| format!("\"{name}\"")).join(", ")
    );
    assert_script_passes("names.tin", &program, &script);
    let text = compile("names.tin", &program, &Options { target: Target::Js, ..Options::default() }).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("\"héllo wörld\");") && !text.contains("</script") && !text.contains('\u{2028}'), "{text}");
}

#[test]
fn a_function_without_memory_is_plain_javascript() {
    let program = "
        export function steps(n:i32, kind:i32) -> i32 {
            count:i32 = 0
            jump test
        test:
            done = icmp sle n, 1
            brnz done, finish, turn
        turn:
            count = iadd count, 1
            odd = and n, 1
            brnz odd, up, down
        up:
            n = imul n, 3
            n = iadd n, 1
            jump test
        down:
            n = sdiv n, 2
            jump test
        finish:
            switch kind, default: other, 1 | 2: plain, 5: negated
        plain:
            return count
        negated:
            count = ineg count
            return count
        other:
            return 0
        }";
    let options = Options { target: Target::Js, level: tinsmith::Level::O0, ..Options::default() };
    let text = String::from_utf8(compile("steps.tin", program, &options).unwrap()).unwrap();
    assert!(text.starts_with("export function steps(") && !text.contains('$'), "{text}");
    for phrase in ["while (v0 > 1) {", "} else {", "switch (v1) {", "case 5:", "(v0 / 2) | 0"] {
        assert!(text.contains(phrase), "{phrase}\n{text}");
    }
    assert_script_passes("steps.tin", program, "assert.equal(load().steps(27, 5), -111);");
}
