// Running normalisation: each value is standardised by its running mean and variance, then scaled and shifted.
// The statistics count as constants in the gradient.
//
//   x, y     rows [size]
//   weights  [4][pitch]: scale, shift, mean, variance
//   notes    [4][SAMPLES / LANES][pitch] floats: the same four, as each tile's gradients and statistics

typedef struct {
    int x, y, size, weights, pitch, notes, blames_x;
} Norm;

// Bounds what a value that had been constant so far can do to the next layer.
#define NORM_LIMIT 10.0f

INLINE float norm_factor(Norm op, global const float *own) {
    float mean = own[2 * op.pitch];
    return rsqrt(own[3 * op.pitch] + 1e-10f * mean * mean + 1e-14f);
}

INLINE void norm_forward(Norm op, global vec *tape, global const float *weights) {
    SHARE(i, op.size) {
        global const float *own = weights + op.weights + i;
        float factor = norm_factor(op, own);
        for (int at = i * VECTORS; at < (i + 1) * VECTORS; at++) {
            vec standard = (tape[op.x * VECTORS + at] - own[2 * op.pitch]) * factor;
            tape[op.y * VECTORS + at] = own[0] * clamp(standard, -NORM_LIMIT, NORM_LIMIT) + own[op.pitch];
        }
    }
    SYNC;
}

// The mean and variance of one row.
INLINE float2 norm_measure(global const vec *x) {
    vec sum = 0.0f, squares = 0.0f;
    for (int column = 0; column < VECTORS; column++) sum += x[column];
    float mean = total(sum) / TILE;
    for (int column = 0; column < VECTORS; column++) squares += (x[column] - mean) * (x[column] - mean);
    return (float2)(mean, total(squares) / TILE);
}

// Gives the measured samples this share in the running statistics.
INLINE void norm_blend(Norm op, global float *own, float2 measured, float share) {
    float shift = measured.x - own[2 * op.pitch];
    own[2 * op.pitch] = (1.0f - share) * own[2 * op.pitch] + share * measured.x;
    own[3 * op.pitch] = (1.0f - share) * (own[3 * op.pitch] + share * shift * shift) + share * measured.y;
}

INLINE void norm_calibrate(Norm op, global const vec *tape, global float *weights, float share) {
    SHARE(i, op.size) norm_blend(op, weights + op.weights + i, norm_measure(tape + (op.x + i) * VECTORS), share);
    SYNC;
}

#ifdef SAMPLES
#define NORM_NOTE(kind, tile) (floats(notes + op.notes) + ((kind) * (SAMPLES / LANES) + (tile)) * op.pitch)

INLINE void norm_backward(Norm op, global const vec *tape, global vec *delta, global const float *weights,
                          global vec *notes, int tile) {
    SHARE(i, op.size) {
        global const float *own = weights + op.weights + i;
        float factor = norm_factor(op, own);
        vec standard = (tape[op.x + i] - own[2 * op.pitch]) * factor, error = delta[op.y + i];
        float2 measured = norm_measure(tape + op.x + i);
        NORM_NOTE(0, tile)[i] = total(error * clamp(standard, -NORM_LIMIT, NORM_LIMIT));
        NORM_NOTE(1, tile)[i] = total(error);
        NORM_NOTE(2, tile)[i] = measured.x;
        NORM_NOTE(3, tile)[i] = measured.y;
        if (op.blames_x) delta[op.x + i] += fabs(standard) < NORM_LIMIT ? error * own[0] * factor : (vec)0.0f;
    }
    SYNC;
}

INLINE void norm_descend(Norm op, Adam adam, global float *weights, global const vec *notes, int part, int parts) {
    int tiles = SAMPLES / LANES, width = part == 0 ? op.pitch / LANES : 0;
    SHARE(i, 2 * width) {
        vec gradient = 0.0f;
        for (int tile = 0; tile < tiles; tile++) gradient += load(NORM_NOTE(i / width, tile) + i % width * LANES);
        adam_step(adam, (global vec *)(weights + op.weights) + i, gradient);
    }
    SHARE(i, part == 0 ? op.size : 0) {
        global float *own = weights + op.weights + i;
        for (int tile = 0; tile < tiles; tile++)  // a plain average at first, then over the last thousand updates
            norm_blend(op, own, (float2)(NORM_NOTE(2, tile)[i], NORM_NOTE(3, tile)[i]),
                       1.0f / ((LEAST(adam.step, 1000.0f) - 1.0f) * tiles + tile + 1.0f));
        for (int at = 2 * op.pitch; at < 4 * op.pitch; at += op.pitch)
            own[3 * adam.plane + at] += (adam.step == 1.0f ? 1.0f : adam.follow) * (own[at] - own[3 * adam.plane + at]);
    }
}
#endif
