// The parts of a fully parameterised quantile function (FQF, Yang and others 2019) that no other layer provides.
// It runs only in a learning net, so a row is one vector.
//
// `odds` cut the range from 0 to 1 into N slices. Of the 2N - 1 points, the even ones are the slices' middles and
// the odd ones the borders between them.

// odds rows [N] -> y rows [2N - 1][cosines]: cos(pi * k * fraction) of each point, for k from 1. It passes no error.
typedef struct {
    int odds, y, points, cosines;
} Fractions;

INLINE void fractions_forward(Fractions op, global vec *tape, global const float *weights) {
    SHARE(point, op.points) {
        vec fraction = 0.0f;
        for (int half_slice = 0; half_slice <= point; half_slice++) fraction += 0.5f * tape[op.odds + half_slice / 2];
        vec first = cospi(fraction), before = 1.0f, now = first;
        for (int k = 0; k < op.cosines; k++) {
            vec next = 2.0f * first * now - before;
            before = tape[op.y + point * op.cosines + k] = now;
            now = next;
        }
    }
    SYNC;
}

// y rows [points][size] = x rows [points][size] * state rows [size]
typedef struct {
    int x, state, y, points, size;
} Modulate;

INLINE void modulate_forward(Modulate op, global vec *tape, global const float *weights) {
    SHARE(i, op.size) for (int at = i; at < op.points * op.size; at += op.size)
        tape[op.y + at] = tape[op.x + at] * tape[op.state + i];
    SYNC;
}

INLINE void modulate_backward(Modulate op, global const vec *tape, global vec *delta, global const float *weights,
                              global vec *notes, int tile) {
    SHARE(i, op.size) for (int at = i; at < op.points * op.size; at += op.size) {
        delta[op.x + at] += delta[op.y + at] * tape[op.state + i];
        delta[op.state + i] += delta[op.y + at] * tape[op.x + at];
    }
    SYNC;
}

// x rows [2N - 1][actions], the quantiles -> y rows [actions], their means. The loss acts on x and the odds directly.
typedef struct {
    int x, odds, y, slices, actions;
} Expect;

INLINE void expect_forward(Expect op, global vec *tape, global const float *weights) {
    SHARE(action, op.actions) {
        vec mean = 0.0f;
        for (int i = 0; i < op.slices; i++) mean += tape[op.odds + i] * tape[op.x + 2 * i * op.actions + action];
        tape[op.y + action] = mean;
    }
    SYNC;
}
