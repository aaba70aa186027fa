// Dense layers and convolutions: the same filters applied at each of several positions. Dense has one position.
//
//   x        rows [(positions - 1) * step + window]
//   y        rows [positions][filters]
//   weights  [window + 1][filters] with the given strides; the last row is the bias
//   notes    what backward leaves for descend: the inputs [window + 1][positions][SAMPLES], whose last row is ones,
//            then the errors [positions][SAMPLES][filters, filled up to whole vectors]

typedef struct {
    int x, y, positions, window, step, filters, activation;
    int weights, in_step, out_step;
    int notes, blames_x;
    float pace;  // scales the learning rate
} Affine;

// For `vectors` columns of rows that lie `pitch` vectors apart.
INLINE void affine_apply(Affine op, global const vec *x, global vec *y, int vectors, int pitch,
                         global const float *weights) {
    for (int position = 0; position < op.positions; position++) {
        Product p = {op.filters, vectors, op.window, weights, op.out_step, op.in_step,
                     floats(x + position * op.step * pitch), pitch * LANES, fitting(op.filters, vectors)};
        FOR_PRODUCT(p, y[(position * op.filters + row) * pitch + column] =
                           activate(op.activation, sum + weights[op.window * op.in_step + row * op.out_step]));
    }
    SYNC;
}

INLINE void affine_forward(Affine op, global vec *tape, global const float *weights) {
    affine_apply(op, tape + op.x * VECTORS, tape + op.y * VECTORS, VECTORS, VECTORS, weights + op.weights);
}

#ifdef SAMPLES
// For a tape whose lanes all hold the same sample. The product's lanes are then better spent on the filters.
INLINE void affine_forward_one(Affine op, global vec *tape, global const float *weights) {
    int width = op.in_step / LANES;
    Product p = {op.positions, width, op.window, floats(tape + op.x), op.step * LANES, LANES, weights + op.weights,
                 op.in_step, fitting(op.positions, width)};
    FOR_PRODUCT(p, {
        int first = column * LANES;
        spread(tape + op.y + row * op.filters + first, op.filters - first,
               activate(op.activation, sum + load(p.b + op.window * op.in_step + first)));
    });
    SYNC;
}

INLINE void affine_backward(Affine op, global const vec *tape, global vec *delta, global const float *weights,
                            global vec *notes, int tile) {
    int tiles = SAMPLES / LANES, pitch = op.in_step;
    global vec *inputs = notes + op.notes + tile;
    global float *errors = floats(notes + op.notes + (op.window + 1) * op.positions * tiles) + tile * LANES * pitch;
    SHARE(i, op.positions * op.filters) delta[op.y + i] *= slope(op.activation, tape[op.y + i]);
    SYNC;
    for (int position = 0; position < op.positions; position++) {
        int x = op.x + position * op.step;
        global const float *error = floats(delta + op.y + position * op.filters);
        SHARE(i, op.window + 1) inputs[(i * op.positions + position) * tiles] = i < op.window ? tape[x + i] : (vec)1.0f;
        transpose(errors + position * SAMPLES * pitch, pitch, error, LANES, op.filters, LANES);
        if (op.blames_x) {
            Product p = {op.window, 1, op.filters, weights + op.weights, pitch, 1, error, LANES, fitting(op.window, 1)};
            FOR_PRODUCT(p, delta[x + row] += sum);
        }
        SYNC;
    }
}

// Adjusts one of `parts` bands of the weights' rows.
INLINE void affine_descend(Affine op, Adam adam, global float *weights, global const vec *notes, int part, int parts) {
    int depth = op.positions * SAMPLES, width = op.in_step / LANES, tall = fitting(op.window + 1, width);
    int band = WHOLE(op.window + 1, parts * tall) * tall, top = part * band;
    global const float *inputs = floats(notes + op.notes), *errors = inputs + (op.window + 1) * depth;
    adam.rate *= op.pace;
    descend(adam, weights + op.weights + top * op.in_step,
            (Product){LEAST(band, op.window + 1 - top), width, op.positions == 1 ? BATCH : depth,
                      inputs + top * depth, depth, 1, errors, op.in_step, tall});
}
#endif
