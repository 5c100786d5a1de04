#!/usr/bin/env bats
# Compares CUDA code that nvcc built, and blames kernels on the scripted GPU. No test here uses a GPU.

load fakes

# Usage: compile FOLDER CHANGED
# nvcc is slow, so it makes PTX once, and the rest is made of that with the toolkit's other programs.
compile() {
    local dir=$BATS_FILE_TMPDIR/$1
    mkdir -p "$dir" && cd "$dir" || return
    { echo "#define CHANGED $2" && cat <<'END'; } >k.cu
#include <assert.h>
#include <stdio.h>
__constant__ float scale = 2, weight = CHANGED ? 5 : 4;
__device__ __noinline__ float helper(float x) { return x * (CHANGED ? 7 : 3); }
#if CHANGED
__device__ struct {} unused;
#endif
__global__ void calls(float *p) { p[0] = helper(p[1]); }
__global__ void weighs(float *p) { p[0] *= weight; }
__global__ void scales(float *p) { p[0] *= scale; }
__global__ void pick(float *p, const int *at)
{
    float local[32];
    for (int i = 0; i < 32; i++)
        local[i] = CHANGED ? (float)(p[i] * 1.1) : p[i] * 1.1f;
    for (int i = 1; CHANGED && i < *at; i++)
        local[at[i]] += p[i];
    p[0] = local[3];
}
__global__ void speaks(int *p) { if (CHANGED) printf("%d\n", *p); }
static __global__ void shares(float *p)
{
    __shared__ float tile[64];
    tile[threadIdx.x] = p[0];
    __syncthreads();
    assert(tile[3] > 0);
}
namespace { __global__ void hidden(float *p) { p[0] = 1; } }
template <class F> __global__ void each(F f) { f(); }
static void fill(float *p) { each<<<1, 1>>>([=] __device__() { p[0] = 2; }); }
void *used[] = { (void *)shares, (void *)hidden, (void *)fill };
END
    nvcc --extended-lambda -w -arch compute_80 -lineinfo -ptx "$PWD/k.cu"
    ptxas -arch sm_90 k.ptx -o k.cubin
    ptxas -arch sm_80 k.ptx -o sm_80.cubin
    ptxas -arch sm_90 --compile-only k.ptx -o relocatable.cubin
    nvlink -arch sm_90 relocatable.cubin -o linked.cubin
    local images=("--image3=kind=elf,sm=90,file=k.cubin" "--image3=kind=elf,sm=80,file=sm_80.cubin" "--image3=kind=ptx,sm=80,file=k.ptx")
    fatbinary --create zstd.fatbin --compress-all "${images[@]}"
    fatbinary --create lz4.fatbin --compress-all --compress-mode speed "${images[@]}"
    printf '%s\n' '.section .nv_fatbin, "a"' '.incbin "zstd.fatbin"' '.section .note.GNU-stack' | cc -c -x assembler - -o k.o
    cc -shared k.o -o libk.so.1
    ar rc libk.a k.o
}

setup_file() {
    local cuda
    cuda=$(toolkit) || return 0
    export PATH=$PATH:$cuda/bin
    (compile old 0) && (compile another/path 0) && (compile new 1)
}

setup() {
    sandbox
    [ -e "$BATS_FILE_TMPDIR/new/libk.a" ] || skip "it needs nvcc"
}

# Usage: builds_job FOLDER FILES [SPEC_LINE...]
# The baseline's build has those files of old/, and the candidate's has the folder's.
builds_job() {
    printf '%s\n' "name: kernels" "build: cd \"$BATS_FILE_TMPDIR/\$FROM\" && cp $2 \"\$MATRIX_BUILD\"" \
        "variants: {baseline: {env: {FROM: old}}, candidate: {env: {FROM: $1}}}" "${@:3}" >job.yaml
}

# The names of the kernels that changed, without their parameters.
CHANGED='([.kernels[] | select(.changed) | .name | sub("\\(.*"; "")] | unique)'
PICK='first(.kernels[] | select(.name == "pick(float*, int const*)" and .architecture == "sm_90"))'

@test "kernels: the same source at another path is identical, and only what changed is called so" {
    for file in libk.so.1 libk.a lz4.fatbin k.ptx relocatable.cubin linked.cubin; do
        builds_job another/path $file "check: 'true'"
        submit 0
        json '.device_code[0] | .variant == "candidate" and .identical == true and .changed == 0 and .kernels >= 8'
        json "all(.kernels[]; .changed == false and .file == \"build/$file\")"
        json 'any(.kernels[]; .name == "(anonymous namespace)::hidden(float*)")'
    done
    # An nvdisasm that fails at once saves the time of a real one.
    mkdir bin && ln -s /bin/false bin/nvdisasm
    for file in libk.a k.ptx linked.cubin; do
        builds_job new $file "check: 'true'" "env: {PATH: '$PWD/bin:$PATH'}"
        submit 0
        json "$CHANGED"' == ["calls", "pick", "speaks", "weighs"] and .device_code[0].identical == false'
        json 'any(.device_code[0].notes[]; . == "Device variables that differ: weight.")'
        json 'any(.kernels[]; .name == "weighs(float*)" and .notes[0] == "what it uses changed: weight")'
    done
    json 'any(.device_code[0].notes[]; test("nvdisasm exited with status 1"))'
    json "$PICK"' | .fp64_ops == {baseline: null, value: null} and .diff == null and .stack_bytes.value == 128'
}

# bats test_tags=sanitize
@test "kernels: a changed one has its figures and its diff, from the nvdisasm of the variant's Python" {
    builds_job new "k.cubin" "python: $(python_with_nvdisasm)" "gate: {max_increase: {fp64_ops: 0, stack_bytes: 128}}"
    submit 1 job.yaml --artifacts saved
    json '.reasons == ["1 kernel grew past gate.max_increase"] and .kernels[0].gate == "fail"'
    local said
    said=$(ptxas -v -arch sm_90 --entry _Z4pickPfPKi "$BATS_FILE_TMPDIR/new/k.ptx" -o /dev/null 2>&1)
    [[ $said =~ Used\ ([0-9]+)\ registers ]]
    json "$PICK | .registers.value == ${BASH_REMATCH[1]}"' and .stack_bytes == {baseline: 0, value: 128}
        and .fp64_ops == {baseline: 0, value: 96} and .instructions.value > .instructions.baseline
        and .occupancy.baseline == 1 and .notes == ["fp64_ops rose by 96, and gate.max_increase allows 0"]'
    json 'any(.kernels[]; .name == "shares(float*)" and .shared_bytes == {baseline: 256, value: 256})'
    grep -q '^+ *DMUL' "saved/$(jq -r "$PICK.diff" <<<"$output")"
}

@test "kernels: a limit passes, is accepted, or is incomplete where there is no figure" {
    mkdir bin && ln -s /bin/false bin/nvdisasm
    local broken="env: {PATH: '$PWD/bin:$PATH'}"
    builds_job new "zstd.fatbin" "$broken" "gate: {max_increase: {stack_bytes: 64}}"
    submit 1
    json '.reasons == ["1 kernel grew past gate.max_increase"] and (.settings.measure.trace | not)'
    submit 0 job.yaml --accept pick
    json "$PICK"' | .gate == "pass" and any(.notes[]; test("accepted"))'
    for lacking in k.cubin:fp64_ops k.ptx:registers k.cu:registers; do
        builds_job new "${lacking%:*}" "$broken" "gate: {max_increase: {${lacking#*:}: 1000}}"
        submit 3
        json '.reasons == ["1 variant had no figure for a limit on kernels"]'
    done
    builds_job another/path k.ptx "gate: {max_increase: {fp64_ops: 0}}" "check: 'true'"
    submit 0
    sed -i 's/, candidate: .*/}/' job.yaml
    submit 3
    json '.reasons == ["1 variant had no figure for a limit on kernels"]'
    builds_job new k.cu "check: 'true'"
    submit 0
    json '.kernels == null and .device_code == null'
}

# bats test_tags=sanitize
@test "kernels: code that cannot be read is never identical, unless its bytes are" {
    for variant in old new; do
        mkdir $variant && cp "$BATS_FILE_TMPDIR/old/k.cubin" $variant
        head -c 2000 "$BATS_FILE_TMPDIR/$variant/zstd.fatbin" >$variant/cut.fatbin
    done
    printf '%s\n' "name: cut" "check: 'true'" "variants: {a: {path: old, in_place: true}, b: {path: new, in_place: true}}" >job.yaml
    submit 0
    json '.device_code[0] | .identical == null and .changed == 0 and (.notes[0] | test("source/cut.fatbin differs, and was not compared"))'
    cp old/cut.fatbin new
    submit 0
    json '.device_code[0].identical == true'
}

@test "kernels: one that is renamed is still held to its limit, and a new one may hide none" {
    ptx() { printf '.version 8.0\n.target sm_80\n.address_size 64\n' && printf '.entry %s(.param .u64 p) { .shared .b8 s[%s]; .reg .u16 %%h; ld.volatile.shared.u8 %%h, [s]; ret; }\n' "$@"; }
    build() { mkdir -p "$1" && ptx "${@:2}" >"$1.ptx" && ptxas -arch sm_80 "$1.ptx" -o "$1/k.cubin"; }
    mkdir bin && ln -s /bin/false bin/nvdisasm
    printf '%s\n' "name: renamed" "build: 'true'" "variants: {a: {path: a}, b: {path: b}}" "env: {PATH: '$PWD/bin:$PATH'}" \
        "gate: {max_increase: {shared_bytes: 0}}" >job.yaml
    build a _Z4sortPf 16 && build b _Z4sortPd 32
    submit 1
    json '.kernels | length == 1 and .[0].name == "sort(double*)" and .[0].notes[0] == "it was sort(float*)"'
    build b _Z5mergePf 32
    submit 3
    json '.kernels | map([.added, .removed, .gate]) == [[true, false, "incomplete"], [false, true, "pass"]]'
    build b _Z4sortPf 16 _Z5mergePf 32
    submit 0
    json '.kernels[0] | .added and .shared_bytes == {baseline: null, value: 32}'
    local long
    long=$(printf 'x%.0s' {1..100})
    build a "_Z4sortI100${long}Li128EEvPf" 16 && build b "_Z4sortI100${long}Li256EEvPf" 16
    submit 0
    json ".kernels[0] | .replaces == \"void sort<$long, 128>(float*)\""' and .notes == ["it was …128>(float*), with the same code"]'
}

# Usage: points SM VALUE
# Prints a kernel that only hands on the address of a constant, and one that leaves it alone.
points() {
    printf '%s\n' '.version 9.0' ".target sm_$1" '.address_size 64' ".const .u32 table[2] = {1, $2};" '.entry idle() { ret; }' \
        '.entry points(.param .u64 p) { .reg .u64 %a, %b; ld.param.u64 %a, [p]; cvta.const.u64 %b, table; st.global.u64 [%a], %b; ret; }'
}

@test "kernels: one changes with a constant that it points to, and PTX for a later GPU is held to the limits" {
    mkdir -p bin a b/site-packages && ln -s /bin/false bin/nvdisasm
    printf '%s\n' "name: points" "build: 'true'" "variants: {a: {path: a}, b: {path: b}}" "env: {PATH: '$PWD/bin:$PATH'}" \
        "gate: {max_increase: {registers: 0}}" >job.yaml
    points 80 2 >a/k.ptx
    points 80 3 >b/site-packages/k.ptx
    for sm in 80 90 100; do
        ptxas -arch sm_$sm a/k.ptx -o a/$sm.cubin
        ptxas -arch sm_$sm b/site-packages/k.ptx -o b/$sm.cubin
    done
    submit 0
    json '[.kernels[] | select(.changed) | .name + " " + .architecture] | sort == ["points sm_100", "points sm_80", "points sm_90"]'
    json 'any(.device_code[0].notes[]; test("compiled at run time"))'
    points 120 2 >a/k.ptx
    points 120 3 >b/site-packages/k.ptx
    submit 3
    json '.kernels[0] | .architecture == "compute_120" and .gate == "incomplete"'
}

@test "kernels: relocatable code is listed only where the linked code does not say the same" {
    mkdir bin && ln -s /bin/false bin/nvdisasm
    local broken="env: {PATH: '$PWD/bin:$PATH'}" limit="gate: {max_increase: {registers: 255}}"
    builds_job new "linked.cubin relocatable.cubin" "$broken" "$limit"
    submit 0
    json '(.kernels | length == 8) and all(.kernels[]; .file == "build/linked.cubin")'
    builds_job new "relocatable.cubin ../old/linked.cubin" "$broken" "$limit"
    submit 3
    json '.device_code[0] | .identical == false and any(.notes[]; test("does not link"))'
    json "$PICK"' | .changed and .file == "build/relocatable.cubin"'
}

# bats test_tags=sanitize
@test "fuzz: cubins, fatbins, PTX and SASS" {
    local from=$BATS_FILE_TMPDIR/new count=$((500 * ${FUZZ_SCALE:-1}))
    "$BUILD_DIR/tests/fuzz" cubin $count "${FUZZ_SEED:-1}" "$from"/{{k,sm_80,relocatable}.cubin,lz4.fatbin,libk.a}
    "$BUILD_DIR/tests/fuzz" ptx $count "${FUZZ_SEED:-1}" "$from/k.ptx"
    "$BUILD_DIR/tests/fuzz" sass $count "${FUZZ_SEED:-1}"
}

# bats test_tags=sanitize
@test "fakes: a slower case is blamed on its kernel, with its launches and shape" {
    need_fakes
    # shellcheck disable=SC2034 # for `submit`
    WHOLE_JOBS=1
    gpu_job "measure: {metric: device_ns, rounds: 6, budget: 1s}" "gate: {max_regression: 10}" <<'END'
MX_BENCH(solve)
{
    while (mx_next(mx)) {
        fake_shape(8, 64);
        fake_launch(CANDIDATE ? "_ZN33_GLOBAL__N__08714691_4_k_cu_table4tidyEv" : "_ZN33_GLOBAL__N__92204647_4_k_cu_table4tidyEv",
                    20000, mx_stream(mx), NULL, NULL);
        fake_shape(CANDIDATE ? 40 : 80, CANDIDATE ? 256 : 128);
        for (int i = 0; i < 2 + CANDIDATE; i++)
            fake_launch("_Z5sweepPf", 30000, mx_stream(mx), NULL, NULL);
    }
}
END
    submit 0
    json '.cases[0].causes | map(select(.kind == "kernel")) | length == 1 and (.[0] | .name == "sweep(float*)"
        and .delta_ns == 30000 and .low_ns < 30000 and .high_ns > 30000 and .time_ns == {baseline: 60000, value: 90000}
        and .calls == {baseline: 2, value: 3} and .grid == {baseline: [80, 1, 1], value: [40, 1, 1]}
        and .block == {baseline: [128, 1, 1], value: [256, 1, 1]})'
    sed -i 's/rounds: 6/&, profile: false/' job.yaml
    submit 0
    json '.cases[0] | .verdict == "slower" and .causes == []'
}
