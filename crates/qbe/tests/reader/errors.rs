//! Each mistake gets an error that names it and points at it.

/// Checks the error for IL in which `«` and `»` mark the span. `expected` is part of "message; hint".
#[track_caller]
fn check(marked: &str, expected: &str) {
    let (start, end) = (marked.find('«').unwrap(), marked.find('»').unwrap() - '«'.len_utf8());
    let error = tinsmith_qbe::read(marked.replace(['«', '»'], "").as_bytes()).map(drop).expect_err(marked);
    let text = format!("{}; {}", error.message, error.hint.unwrap_or_default());
    assert!(text.contains(expected), "{marked}\ngives: {text}");
    assert_eq!(error.span, start..end, "{marked}\ngives: {text}");
}

#[test]
fn in_definitions() {
    for (il, expected) in [
        ("«fucntion» $f", "did you mean `function`?"),
        ("export«»\n\n", "found the end of the file"),
        ("«é»", "found `é`"),
        ("export «type» :t = {}", "only functions and data have linkage"),
        ("thread «function» $f", "only data can be"),
        ("data $x = {} data «$x» = {}", "`$x` is defined twice; it is already data"),
        ("data $x = {} common data «$\"x\"» = {}", "is defined twice"),
        ("function $x() {\n@s\nret\n} data «$x» = {}", "it is already a function"),
        ("thread data $x = { l «$x» }", "`$x` is marked `thread` earlier, but not here"),
        ("data $x = { l $y } thread data «$y» = {}", "`$y` is marked `thread` here, but not earlier"),
        ("data $«\"\"» = {}", "cannot be empty"),
        ("data $«\"a\\0\"» = {}", "cannot hold a NUL"),
        ("data $«\"\\377\"» = {}", "must be UTF-8"),
        ("data «$» x = {}", "expected a global name"),
        ("section «\"a\\n\"» data $x = {}", "a section's name cannot hold a NUL or a newline"),
        ("dbgfile «7»", "expected a string"),
        ("dbgfile «\"\\0\"»", "cannot hold a NUL"),
        ("# note«\r»data $x = {}\r", "a carriage return alone"),
    ] {
        check(il, expected);
    }
}

#[test]
fn in_data() {
    for (il, expected) in [
        ("data $x = align «12» {}", "the alignment 12 is not a power of two"),
        ("data $x = align «2147483648» {}", "larger than the limit of 1073741824"),
        ("data $x = { z «-4» }", "cannot be negative"),
        ("data $x = { z «2147483648» }", "larger than the limit of 2147483647"),
        ("data «$x» = { z 2147483647, b 1 }", "`$x` is larger than the limit"),
        ("common data «$x» = { w 0 }", "only `z` items"),
        ("data $x = { «q» 1 }", "expected a field's type"),
        ("data $x = { w «}»", "expected a number, a string or a global name"),
        ("data $x = { w «\"a\"» }", "only a `b` field"),
        ("data $x = { b «\"»a, b 0 }\\", "no closing quote"),
        ("data $x = { l «18446744073709551616» }", "does not fit in 64 bits"),
        ("data $x = { l «-» }", "expected a number"),
        ("data $x = { d «d_0x.p1» }", "expected a constant such as `d_1.5`"),
    ] {
        check(il, expected);
    }
}

#[test]
fn in_types() {
    for (il, expected) in [
        ("type :point = { w } type :line = { «:pont» 2 }", "did you mean `:point`?"),
        ("type :t = { «:t» }", "`:t` is not defined before this use"),
        ("type :t = { «x»:t }", "expected a field's type"),
        ("type :t = { w «w» }", "expected `,` or `}`"),
        ("type «:t» = { 8 }", "needs an alignment"),
        ("type «:t» = { l 1073741824 }", "`:t` is larger than the limit"),
    ] {
        check(il, expected);
    }
}

#[test]
fn in_function_headers() {
    for (il, expected) in [
        ("function $f(w %a, l «%a»)", "two parameters are named `%a`"),
        ("function $f(..., w «%a»)", "no parameter can follow `...`"),
        ("function $f(..., «...»)", "only once"),
        ("function $f(env %a, «env» %b)", "only once"),
        ("function «b» $f()", "expected a type"),
        ("function $f() { «}»", "at least one block"),
        ("function $f() { «ret»", "expected a label"),
        ("function $f() {\n@s\nret«»\n", "expected the `}` that closes `$f`"),
        ("function $f() {\n@s\nret\n«export» data", "expected the `}` that closes `$f`"),
        ("function $f() {\n@s\nret «1»\n}", "`$f` has no return type"),
        ("function $f() {\n@s\ncall «$g»()\nret\n} function l $g(env %e) {\n@s\nret %e\n}", "that `$g` reads"),
    ] {
        check(il, expected);
    }
}

#[test]
fn in_bodies() {
    for (body, expected) in [
        ("«}»", "the last block must end with"),
        ("ret\n«%x» =w copy 1", "follows the jump"),
        ("ret\n«jmp» @s", "follows the jump"),
        ("«@s»", "`@s` is defined twice"),
        ("jmp «@s»", "the first block"),
        ("jmp «@lop»\n@loop\nret\n}", "`@lop` is never defined; did you mean `@loop`?"),
        ("ret «%wrod»\n}", "`%wrod` is never assigned; did you mean `%word`?"),
        ("%x =w «cltw» 1, 2", "did you mean `csltw` or `cultw`?"),
        ("%x =w «mull» 1, 2", "did you mean `mul`?"),
        ("%x =w «multiplication» 1, 2", "there is no instruction `multiplication`"),
        ("%x =w «%word»", "expected an instruction"),
        ("%x =w add 1«» # 2", "another operand, found the end of the line"),
        ("%x =w add 1, «x»", "expected an operand"),
        ("%x =w neg 1«,» 2", "expected the end of the line"),
        ("%x =l neg «%word»", "`%word` is a word, but a long is needed here; widen it with `extsw`"),
        ("%x =d neg «%long»", "`%long` is a long, but a double is needed"),
        ("storeb 1, «%word»", "a long is needed"),
        ("%x =s copy 1\n%y =d copy «%x»", "widen it with `exts`"),
        ("%x =d copy 1\n%y =s copy «%x»", "narrow it with `truncd`"),
        ("%x =l neg «%long»\n%long =w copy 1\nret\n}", "`%long` is a word"),
        ("«%word» =d copy 1", "`%word` is assigned a double here, but a word earlier"),
        ("%x =s «and» 1, 2", "`and` cannot give a single"),
        ("%x =w «swtof» 1", "cannot give a word"),
        ("%x =w «alloc4» 1", "cannot give a word"),
        ("%x =«sb» copy 1", "only the result of a call"),
        ("%x =w «storew» 1, 2", "has no result"),
        ("«add» 1, 2", "needs a result"),
        ("«vastart» 1", "needs `...` among the parameters of `$f`"),
        ("%x =l alloc8 «-8»", "cannot be negative"),
        ("%x =l alloc8 1073741824\n%y =l alloc8 «1»", "the frame of `$f` is larger than the limit"),
        ("blit 1, 2, «%word»", "expected a number"),
        ("%x =w «phi»", "the first block cannot have"),
        ("@a\n%x =w copy 1\n%y =w «phi» @s 1", "must come before"),
        ("@a\nstorew 1, 2\n%y =w «phi» @s 1", "must come before"),
        ("@a\ncall 1()\n%y =w «phi» @s 1", "must come before"),
        ("@a\n%x =w phi @s 1, «@s» 2\nret\n}", "two values for `@s`"),
        ("@a\n%x =w phi @s 1, «@a» 2\nret\n}", "`@a` does not jump to `@a`"),
        ("@a\n«%x» =w phi @s 1\njmp @a\n}", "the `phi` for `%x` has no value for `@a`"),
        ("@a\n%x =l phi @s «%word»\nret\n}", "a long is needed"),
    ] {
        check(&format!("function w $f(w %word, l %long) {{\n@s\n{body}"), expected);
    }
}
