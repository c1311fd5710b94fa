# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_tinsmith_global_optspecs
    string join \n o/output= t/target= c emit= syntax= pic function-sections O= cpu= fp-contract checked checked-handler= whole-program keep-visible= no-builtins regalloc= j/jobs= g omit-frame-pointer d/dump= function= verify time-passes stats register-limit= rewrite-limit= l/library= L= linker= link-arg= single-threaded stack-size= h/help V/version
end

function __fish_tinsmith_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_tinsmith_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_tinsmith_using_subcommand
    set -l cmd (__fish_tinsmith_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c tinsmith -n "__fish_tinsmith_needs_command" -s o -l output -d 'Write to this file, and not to standard output. Its extension can choose the kind (.o, .a, .so, .tin, .dot, .html) or the target (.wasm, .js, .mjs)' -r -F
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s t -l target -d 'Compile for amd64_sysv, arm64, rv64, wasm32, js or a triple [default: this machine, which `-t \'?\'` prints]' -r -f -a "amd64_sysv\t''
arm64\t''
rv64\t''
wasm32\t''
js\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l emit -d 'What to write: asm, obj, exe, static or shared (libraries), ir (optimized), dot (graphs) or html (a page of every pass) [default: asm]' -r -f -a "asm\t''
obj\t''
exe\t''
static\t''
shared\t''
ir\t''
dot\t''
html\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l syntax -d 'The dialect of x86-64 assembly: att or intel [default: att]' -r -f -a "att\t''
intel\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s O -d 'How hard to optimize: 0, 1, 2 or 3 [default: 2]' -r -f -a "0\t''
1\t''
2\t''
3\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l cpu -d 'The instructions to allow: baseline, native, x86-64-v3, znver3... [default: baseline]' -r -f -a "baseline\t''
native\t''
x86-64-v2\t''
x86-64-v3\t''
x86-64-v4\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l checked-handler -d 'As --checked, but call NAME(file, line, operation) there' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l keep-visible -d 'Keep this export of a whole program visible too; repeat it for more' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l regalloc -d 'The register allocator: linear or coloring [default: linear]' -r -f -a "linear\t''
coloring\t''"
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s j -l jobs -d 'Compile on at most this many threads [default: all cores, within make\'s jobserver]' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s d -l dump -d 'Print the code on standard error after these stages: P input, A ABI lowering, M slot promotion, C simplification, K inlining, I legalization, R assembly' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l function -d 'Show only this function in `--emit dot`, `--emit html` and -d; repeat it for more' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l register-limit -d 'Allocate at most this many registers of each class' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l rewrite-limit -d 'Stop rewriting after this many rewrites, and name the last on standard error' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s l -l library -d 'Link with libNAME.so or libNAME.a' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s L -d 'Look for libraries in this folder too' -r -F
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l linker -d 'The C compiler that links [default: cc, or the target\'s cross GCC]' -r -F
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l link-arg -d 'Pass an argument to it as it is, such as -static or -rdynamic' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l stack-size -d 'The size of the shadow stack [default: 8 MiB more than the largest frame]' -r
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s c -d 'Write an object file, as `--emit obj` does'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l pic -d 'Make code that links into a shared object'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l function-sections -d 'Give each function a section, so that the linker can drop the unused ones'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l fp-contract -d 'Fuse multiplications and additions of floats, which changes the rounding'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l checked -d 'Stop with a message at an undefined signed division or `no_wrap` operation'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l whole-program -d 'Take the files as the whole program: only `main` stays visible to the linker'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l no-builtins -d 'Assume nothing of `memcpy`, `sqrt` and their kin'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s g -d 'Write debug information; without locations in the input, it has the input\'s lines'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l omit-frame-pointer -d 'Keep no frame pointer unless a function needs one'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l verify -d 'Verify the IR after every pass, and each register allocation'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l time-passes -d 'Print the time of each pass on standard error'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l stats -d 'Print what the peephole pass did on standard error'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -l single-threaded -d 'Make thread-local data plain data, and atomic operations plain accesses'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s h -l help -d 'Print help'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -s V -l version -d 'Print version'
complete -c tinsmith -n "__fish_tinsmith_needs_command" -a "run" -d 'Compile in memory and run `main`, with no assembler or linker'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s l -l library -d 'Also look for symbols in libNAME.so, or in the library at a path' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s O -d 'How hard to optimize: 0, 1, 2 or 3 [default: 2]' -r -f -a "0\t''
1\t''
2\t''
3\t''"
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l cpu -d 'The instructions to allow: baseline, native, x86-64-v3, znver3... [default: baseline]' -r -f -a "baseline\t''
native\t''
x86-64-v2\t''
x86-64-v3\t''
x86-64-v4\t''"
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l checked-handler -d 'As --checked, but call NAME(file, line, operation) there' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l keep-visible -d 'Keep this export of a whole program visible too; repeat it for more' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l regalloc -d 'The register allocator: linear or coloring [default: linear]' -r -f -a "linear\t''
coloring\t''"
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s j -l jobs -d 'Compile on at most this many threads [default: all cores, within make\'s jobserver]' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s d -l dump -d 'Print the code on standard error after these stages: P input, A ABI lowering, M slot promotion, C simplification, K inlining, I legalization, R assembly' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l function -d 'Show only this function in `--emit dot`, `--emit html` and -d; repeat it for more' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l register-limit -d 'Allocate at most this many registers of each class' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l rewrite-limit -d 'Stop rewriting after this many rewrites, and name the last on standard error' -r
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l interpret -d 'Interpret the IR as it is read, and stop at the first undefined operation'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l perf-map -d 'Name the functions in /tmp/perf-PID.map, for `perf report`'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l fp-contract -d 'Fuse multiplications and additions of floats, which changes the rounding'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l checked -d 'Stop with a message at an undefined signed division or `no_wrap` operation'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l whole-program -d 'Take the files as the whole program: only `main` stays visible to the linker'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l no-builtins -d 'Assume nothing of `memcpy`, `sqrt` and their kin'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s g -d 'Write debug information; without locations in the input, it has the input\'s lines'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l omit-frame-pointer -d 'Keep no frame pointer unless a function needs one'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l verify -d 'Verify the IR after every pass, and each register allocation'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l time-passes -d 'Print the time of each pass on standard error'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -l stats -d 'Print what the peephole pass did on standard error'
complete -c tinsmith -n "__fish_tinsmith_using_subcommand run" -s h -l help -d 'Print help'
