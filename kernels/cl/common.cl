// The vocabulary of every kernel.
//
// A team is a work-group: one work item on a CPU, many on a GPU. Every function here and in the other files is
// called by the whole team, shares its loops out with SHARE, and ends with SYNC.
//
// A tape holds a net's values for a tile of samples: vec tape[rows][VECTORS], one row per neuron and one lane per
// sample. So a weight is a scalar that all lanes share, and no layer needs to shuffle lanes.

#define GLUE_(a, b) a##b
#define GLUE(a, b) GLUE_(a, b)
typedef GLUE(float, LANES) vec;
typedef GLUE(int, LANES) mask;
#define load(from) GLUE(vload, LANES)(0, from)
#define store(value, to) GLUE(vstore, LANES)(value, 0, to)
#define to_vec GLUE(convert_float, LANES)
#define floats(vectors) ((global float *)(vectors))
#define TILE (VECTORS * LANES)
#define WHOLE(count, size) (((count) + (size) - 1) / (size))

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define KERNEL kernel __attribute__((reqd_work_group_size(TEAM, 1, 1), vec_type_hint(vec))) void

#if TEAM == 1
#define ME 0
#define SYNC
#else
#define ME ((int)get_local_id(0))
#define SYNC barrier(CLK_GLOBAL_MEM_FENCE)
#endif
#define SHARE(i, count) for (int i = ME; i < (count); i += TEAM)

// Unlike min and max, these fold into constants on every compiler.
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))

// Random numbers are a hash of what they are for, so a run resumes without any generator state.
INLINE uint scramble(uint key, uint value) {
    uint x = key + value * 0x9e3779b9u;
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

// Strictly between 0 and 1.
INLINE float uniform(uint bits) { return ((bits >> 9) + 0.5f) * 0x1p-23f; }

// A minimax rational function, within 2e-6 of tanh.
INLINE vec quick_tanh(vec x) {
    x = LEAST(x, (vec)7.0f);
    x = MOST(x, (vec)-7.0f);
    vec z = x * x;
    vec above = ((3.92991591e-06f * z + 0.00227696847f) * z + 0.1230216f) * z + 0.999995686f;
    vec below = ((0.000142348621f * z + 0.0210720844f) * z + 0.456340082f) * z + 1.0f;
    return x * above / below;
}

// For x <= 0, within 4e-6 of exp relatively: a power of two, times a Taylor series for the rest.
INLINE vec quick_exp(vec x) {
    x = MOST(x, (vec)-80.0f);
    mask twos = GLUE(convert_int, LANES)(x * M_LOG2E_F - 0.5f);
    vec r = x - to_vec(twos) * M_LN2_F;
    vec rest = ((((r * (1.0f / 120) + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f) * r + 1.0f) * r + 1.0f;
    return rest * GLUE(as_float, LANES)((twos + 127) << 23);
}

enum { NONE, TANH, SIGMOID, LEAKY_RELU };

INLINE vec activate(int activation, vec x) {
    switch (activation) {
    case TANH: return quick_tanh(x);
    case SIGMOID: return 0.5f + 0.5f * quick_tanh(0.5f * x);
    case LEAKY_RELU: return MOST(x, 0.01f * x);
    default: return x;
    }
}

// The activation's derivative, from its output.
INLINE vec slope(int activation, vec y) {
    switch (activation) {
    case TANH: return 1.0f - y * y;
    case SIGMOID: return y - y * y;
    case LEAKY_RELU: return y > 0.0f ? (vec)1.0f : (vec)0.01f;
    default: return 1.0f;
    }
}

constant int lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define LANE_NUMBERS load(lane_numbers)

// Transposes a square in registers: each round deals the even lanes to one half and the odd lanes to the other.
INLINE void turn(vec *square) {
    UNROLL for (int round = 1; round < LANES; round *= 2) {
        vec dealt[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            dealt[i] = (vec)(square[2 * i].even, square[2 * i + 1].even);
            dealt[i + LANES / 2] = (vec)(square[2 * i].odd, square[2 * i + 1].odd);
        }
        UNROLL for (int i = 0; i < LANES; i++) square[i] = dealt[i];
    }
}

// to[column][row] = from[row][column], with zeros up to a whole vector of rows. It does not SYNC.
INLINE void transpose(global float *to, int to_pitch, global const float *from, int from_pitch, int rows, int columns) {
    SHARE(block, WHOLE(rows, LANES) * WHOLE(columns, LANES)) {
        int top = block / WHOLE(columns, LANES) * LANES, left = block % WHOLE(columns, LANES) * LANES;
        vec square[LANES];
        UNROLL for (int i = 0; i < LANES; i++)
            square[i] = top + i < rows ? load(from + (top + i) * from_pitch + left) : 0.0f;
        turn(square);
        UNROLL for (int i = 0; i < LANES; i++)
            if (left + i < columns) store(square[i], to + (left + i) * to_pitch + top);
    }
}

INLINE float total(vec value) {
    float lanes[LANES], sum = 0.0f;
    store(value, lanes);
    for (int lane = 0; lane < LANES; lane++) sum += lanes[lane];
    return sum;
}

// Fills up to `count` rows, each with one lane of the values.
static void spread(global vec *rows, int count, vec values) {
    float lanes[LANES];
    store(values, lanes);
    for (int lane = 0; lane < LEAST(count, LANES); lane++) rows[lane] = lanes[lane];
}
