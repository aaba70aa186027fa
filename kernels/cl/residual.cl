// A transformer's "add and normalise": x + skip, with each token brought to mean 0 and variance 1.
//
//   x, skip, y  rows [tokens][size]
//   factors     rows [tokens]: one over each token's deviation

typedef struct {
    int x, skip, y, factors, tokens, size;
} Residual;

INLINE void residual_forward(Residual op, global vec *tape, global const float *weights) {
    SHARE(job, op.tokens * VECTORS) {
        global vec *own = tape + job / VECTORS * op.size * VECTORS + job % VECTORS, *y = own + op.y * VECTORS;
        vec mean = 0.0f, variance = 0.0f;
        for (int i = 0; i < op.size; i++)
            mean += y[i * VECTORS] = own[(op.x + i) * VECTORS] + own[(op.skip + i) * VECTORS];
        mean *= 1.0f / op.size;
        for (int i = 0; i < op.size; i++) variance += (y[i * VECTORS] - mean) * (y[i * VECTORS] - mean);
        vec factor = tape[op.factors * VECTORS + job] = 1.0f / sqrt(variance * (1.0f / op.size) + 1e-5f);
        for (int i = 0; i < op.size; i++) y[i * VECTORS] = (y[i * VECTORS] - mean) * factor;
    }
    SYNC;
}

#ifdef SAMPLES
INLINE void residual_backward(Residual op, global const vec *tape, global vec *delta, global const float *weights,
                              global vec *notes, int tile) {
    SHARE(token, op.tokens) {
        int first = token * op.size;
        vec mean = 0.0f, along = 0.0f;
        for (int i = first; i < first + op.size; i++) {
            mean += delta[op.y + i] * (1.0f / op.size);
            along += delta[op.y + i] * tape[op.y + i] * (1.0f / op.size);
        }
        for (int i = first; i < first + op.size; i++) {
            vec error = (delta[op.y + i] - mean - tape[op.y + i] * along) * tape[op.factors + token];
            delta[op.x + i] += error;
            delta[op.skip + i] += error;
        }
    }
    SYNC;
}
#endif
