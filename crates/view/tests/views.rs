//! Tests of the graphs from their text, and of the pages from what their scripts make in Node.

use std::fmt::Write;
use std::process::Command;
use tinsmith_ir::{Module, text};
use tinsmith_target_testing::{is_installed, output_of};
use tinsmith_view::{Content, FunctionHistory, Snapshot, Stage, dot, explain_assembly, html, locate_by_value};

const LOOPS: &str = "
function f(n:i32) -> i32 {
entry:
    jump outer
outer:
    jump inner
inner:
    brnz n, inner weight 9, latch weight 1
latch:
    switch n, default: outer, 1..3 | 7: left, 9: right
left:
    brnz n, right, done
right:
    jump left
done:
    return n
}";

fn parse(source: &str) -> Module {
    text::parse(source.as_bytes()).unwrap()
}

fn ir(module: &Module) -> Content {
    Content::Ir(Snapshot::new(&module.declarations, module.functions.first().unwrap()))
}

fn plain(language: &'static str, text: &str) -> Content {
    Content::Text { language, text: text.into() }
}

fn page(contents: impl IntoIterator<Item = Content>) -> String {
    let stages =
        contents.into_iter().zip(0..).map(|(content, number)| Stage { name: format!("pass{number}"), content });
    html("title", &[FunctionHistory { name: "f".into(), stages: stages.collect() }])
}

/// For each function of a page, the pictures and the lines of its columns.
fn rendered(page: &str) -> Option<Vec<String>> {
    const DRIVER: &str = "
        const markup = (column) => (column.picture ? pictureHtml(column.picture) : '') + linesHtml(column, 0, Infinity) +
            column.unchanged.map((name) => `${escaped(name)}: no change`).join('');
        console.log(histories.map((history) => readColumns(history).map(markup).join('')).join('\\0'));";
    if !is_installed("the page's scripts", ["node"]) {
        return None;
    }
    let elements = page.split("<script type=application/json>").skip(1);
    let histories: Vec<&str> = elements.map(|rest| rest.split('<').next().unwrap()).collect();
    let scripts = [include_str!("../src/html/columns.js"), include_str!("../src/html/picture.js")].concat();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let program = format!("{scripts}const histories = [{}];{DRIVER}", histories.join(","));
    std::io::Write::write_all(&mut file, program.as_bytes()).unwrap();
    let output = output_of(Command::new("node").arg(file.path())).unwrap();
    Some(String::from_utf8(output).unwrap().split('\0').map(Into::into).collect())
}

#[track_caller]
fn assert_holds(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is not in\n{text}");
    }
}

/// How many boxes are open at each block of a graph.
fn box_depths(graph: &str) -> Vec<usize> {
    let (mut depth, mut depths) = (0, Vec::new());
    for line in graph.lines() {
        depth = depth + usize::from(line.ends_with('{')) - usize::from(line == "}");
        depths.extend(line.contains(" [label=\"block").then_some(depth));
    }
    assert_eq!(depth, 0);
    depths
}

#[test]
fn a_graph_has_instructions_labelled_edges_and_nested_loops() {
    let graph = dot(&parse(LOOPS));
    assert_holds(&graph, &["label=\"function f(v0:i32) -> i32\\l\"", "\"block6:\\l\"\n  + \"    return v0\\l\""]);
    assert_holds(&graph, &["f0_2 -> f0_2 [label=\"nonzero (weight 9)", "f0_2 -> f0_3 [label=\"zero (weight 1)"]);
    assert_holds(&graph, &["f0_1 -> f0_3 [label=\"default", "dir=back", "f0_3 -> f0_4 [label=\"1..3 | 7"]);
    assert_holds(&graph, &["label=\"loop\"", "label=\"irreducible loop\""]);
    assert_eq!(box_depths(&graph), [2, 3, 4, 3, 3, 3, 2]);
}

#[test]
fn a_graph_stays_within_the_limits_of_graphviz() {
    let (depth, mut source) = (1000, format!("function {}(n:i32) {{\njump head0\n", "x".repeat(20_000)));
    (0..depth).for_each(|level| writeln!(source, "head{level}:\njump head{}", level + 1).unwrap());
    writeln!(source, "head{depth}:").unwrap();
    (0..depth).rev().for_each(|level| writeln!(source, "brnz n, head{level}, after{level}\nafter{level}:").unwrap());
    let graph = dot(&parse(&(source + "return\n}")));
    assert_eq!(box_depths(&graph).iter().max(), Some(&34));
    assert!(graph.lines().all(|line| line.len() < 200));
}

#[test]
fn the_users_names_stay_text() {
    let name = r#""</pre><script>\"\\N &lt; v1 ""#;
    let module =
        parse(&format!("declare function v2() \n function {name}() {{\ncall @{name}()\ncall @v2()\nreturn\n}}"));
    assert_holds(&dot(&module), &[r#"call @\"</pre><script>\\\"\\\\N &amp;lt; v1 \"()"#]);
    let hostile = || "</title></option><script>".to_owned();
    let stages = [ir(&module), plain("", &hostile()), plain("", &hostile())];
    let stages = stages.map(|content| Stage { name: hostile(), content }).into();
    let page = html(&hostile(), &[FunctionHistory { name: hostile(), stages }]);
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(!page.contains("://"));
    let Some(columns) = &rendered(&page).map(|all| all.concat()) else { return };
    assert_holds(columns, &[r"@&#34;&#60;/pre&#62;&#60;script&#62;\&#34;\\N &#38;lt; v1 &#34;()", "call @v2()"]);
    assert!(!columns.contains("<script"));
}

#[test]
fn a_page_marks_new_moved_and_vanishing_lines() {
    let source = "function f(a:i32) -> i32 {\nb = ineg a\nc = bswap a\njump next\nnext:\nd = iadd b, c\nreturn d\n}";
    let mut module = parse(source);
    let before = ir(&module);
    let function = module.functions.first_mut().unwrap();
    let find = |op: &str| function.values().find(|&value| function[value].op.name() == op).unwrap();
    let (negation, sum) = (find("ineg"), find("iadd"));
    function.move_before(sum, negation);
    function[sum].op = tinsmith_ir::Opcode::Xor;
    let Some(page) = rendered(&page([before, ir(&module)])).map(|all| all.concat()) else { return };
    let classes = |op: &str| {
        let lines = page.split("<span").filter(|line| line.contains(&format!("= {op} ")));
        lines.map(|line| line.split('"').nth(1).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(classes("ineg"), ["", "moved"]);
    assert_eq!(classes("bswap"), ["", ""]);
    assert_eq!([classes("iadd"), classes("xor")], [["gone"], ["new"]]);
    assert_eq!(page.matches(&format!("<b data-name={sum}>{sum}</b>")).count(), 4);
}

#[test]
fn only_stages_of_one_language_are_compared() {
    assert_holds(&html("empty", &[]), &["no functions"]);
    let stages = [("machine", "a\nb"), ("machine", "a\nb"), ("machine", "a\na v3"), ("assembly", "c")];
    let assembly = plain("", "# v3 = ineg v2\n\tjmp .L_6_2");
    let pages = page(stages.map(|(language, text)| plain(language, text))) + &page([assembly]);
    let Some(columns) = rendered(&pages) else { return };
    assert_holds(&columns[0], &["pass1: no change", "<span class=\"gone\">b\n", "<span class=\"\">c\n"]);
    assert_holds(&columns[0], &["<span class=\"\">a\n</span><span class=\"new\">a v3\n"]);
    assert_holds(&columns[1], &["# <b data-name=v3>v3</b> =", "\tjmp .L_6_2\n"]);
}

#[test]
fn assembly_gets_its_instructions_and_blocks_as_comments() {
    let mut module = parse("function f(a:i32) -> i32 {\nb = ineg a\njump next\nnext:\nreturn a\n}");
    let function = module.functions.first_mut().unwrap();
    locate_by_value(function);
    let line_of = |op: &str| {
        let inst = function.values().find(|&value| function[value].op.name() == op).unwrap();
        format!("\t.loc 1 {} 0\n", function.locations[function.location(inst)].line).repeat(2)
    };
    let assembly = [&line_of("ineg"), "\tneg\n", &line_of("jump"), "\tjmp\n", &line_of("return"), "\tret\n"].concat();
    assert_eq!(
        explain_assembly(&module.declarations, function, &assembly),
        "# block0:\n#   v1:i32 = ineg v0\n\tneg\n#   jump block1\n\tjmp\n# block1:\n#   return v0\n\tret\n"
    );
}

#[test]
fn a_page_holds_each_line_and_each_graph_once() {
    let mut module = parse(&LOOPS.replace("jump outer", "m = ineg n\njump outer"));
    let before = ir(&module);
    let function = module.functions.first_mut().unwrap();
    let negation = function.first(tinsmith_ir::Block::ENTRY).unwrap();
    function[negation].op = tinsmith_ir::Opcode::Bswap;
    let page = page([before, ir(&module)]);
    assert_eq!(["switch v0", "\"picture\":"].map(|piece| page.matches(piece).count()), [1, 1]);
    let Some(columns) = rendered(&page) else { return };
    assert_eq!(["switch ", "<svg"].map(|piece| columns[0].matches(piece).count()), [2, 2]);
}

fn random_graph(rng: &mut fastrand::Rng, blocks: usize) -> Module {
    let mut source = String::from("function f(n:i32) {\njump b0\n");
    for block in 0..blocks {
        let [first, second] = [rng.usize(..=blocks), block + 1];
        writeln!(source, "b{block}:\nswitch n, default: b{first}, 1: b{second}, 2: b{}", rng.usize(..=blocks)).unwrap();
    }
    parse(&format!("{source}b{blocks}:\nreturn\n}}"))
}

#[test]
fn pictures_show_every_block_and_edge_without_overlap() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (sizes, mut pages) = ((1..40).cycle().take(200), String::new());
    for blocks in sizes.clone() {
        let module = random_graph(&mut rng, blocks);
        assert_eq!(box_depths(&dot(&module)).len(), blocks + 2);
        pages += &page([ir(&module)]);
    }
    pages += &page([ir(&random_graph(&mut rng, 134))]);
    let Some(pages) = rendered(&pages) else { return };
    for (blocks, page) in sizes.zip(&pages) {
        let place = |rest: &str| {
            let (x, y) = rest.split(')').next().unwrap().split_once(' ').unwrap();
            (y.parse::<u32>().unwrap(), x.parse::<u32>().unwrap())
        };
        let mut places: Vec<_> = page.split("translate(").skip(1).map(place).collect();
        places.sort_unstable();
        assert_eq!((places.len(), page.matches("class=arrow").count()), (blocks + 2, 3 * blocks + 1));
        assert!(places.array_windows().all(|[left, right]| left.0 < right.0 || left.1 + 40 < right.1), "{places:?}");
    }
    assert_holds(&pages[200], &["403 edges are too many"]);
}
