// What the Q-network should have answered for one sampled transition, and its errors. All of it is scalar.
//
//   transition  state [INPUTS], next state [INPUTS], action, 1 unless the episode ended, rewards [ACTIONS],
//               each reward's share in the loss [ACTIONS] (0 if unknown), tolls [ACTIONS][ACTIONS]
//
// tolls[a][b] is the known price of taking b right after a. It is left out of Q, and taken off when actions compete.

#define ACTION_AT (2 * INPUTS)
#define GOES_ON_AT (ACTION_AT + 1)
#define REWARDS_AT (ACTION_AT + 2)
#define SHARES_AT (REWARDS_AT + ACTIONS)
#define TOLLS_AT (SHARES_AT + ACTIONS)

// One sample's lane of each tape: a row's value is at [row * LANES].
typedef struct {
    global const float *now, *later, *judge;  // the net on the state, the target net on the next, and who picks there
    global float *errors;
} Lane;

INLINE int best_action(global const float *values, global const float *tolls) {
    int best = 0;
    for (int action = 1; action < ACTIONS; action++)
        if (values[action * LANES] - tolls[action] > values[best * LANES] - tolls[best]) best = action;
    return best;
}

// Both fit one action's value to reward + discount * the value of the next action, and return the loss.
#ifndef SLICES
INLINE float fit(Lane lane, int action, int next, float reward, float discount, float share) {
    float error = lane.now[(VALUES + action) * LANES] - reward - discount * lane.later[(VALUES + next) * LANES];
    lane.errors[(VALUES + action) * LANES] = 2.0f * share * error;
    return share * error * error;
}
#else
#define QUANTILE(tape, point, action) tape[(QUANTILES + (point) * ACTIONS + (action)) * LANES]
#define SLICE(tape, i) tape[(ODDS + (i)) * LANES]

// The quantile Huber loss; and for the slices' borders, the gradient of the 1-Wasserstein distance.
INLINE float fit(Lane lane, int action, int next, float reward, float discount, float share) {
    float loss = 0.0f, border = 0.0f, pull = 0.0f;
    for (int i = 0; i < SLICES; i++) {
        float fraction = border + 0.5f * SLICE(lane.now, i), gradient = 0.0f;
        border += SLICE(lane.now, i);
        for (int j = 0; j < SLICES; j++) {
            float error = QUANTILE(lane.now, 2 * i, action) - reward - discount * QUANTILE(lane.later, 2 * j, next);
            float weight = share * SLICE(lane.later, j) * (error > 0.0f ? 1.0f - fraction : fraction);
            float bounded = clamp(error, -1.0f, 1.0f);
            gradient += weight * bounded;
            loss += weight * bounded * (error - 0.5f * bounded);
        }
        QUANTILE(lane.errors, 2 * i, action) = gradient;
    }
    for (int i = SLICES - 2; i >= 0; i--) {  // widening a slice moves every border after it
        pull += 2.0f * QUANTILE(lane.now, 2 * i + 1, action) - QUANTILE(lane.now, 2 * i, action) -
                QUANTILE(lane.now, 2 * i + 2, action);
        SLICE(lane.errors, i) += share * pull;
    }
    return loss;
}
#endif

INLINE float fit_values(Lane lane, global const float *transition, float discount) {
    float loss = 0.0f;
    discount *= transition[GOES_ON_AT];
    for (int action = 0; action < ACTIONS; action++) {
        if (transition[SHARES_AT + action] == 0.0f) continue;
        global const float *tolls = transition + TOLLS_AT + action * ACTIONS;
        int next = best_action(lane.judge + VALUES * LANES, tolls);
        loss += fit(lane, action, next, transition[REWARDS_AT + action] - discount * tolls[next], discount,
                    transition[SHARES_AT + action] / BATCH);
    }
    return loss;
}

#ifdef PROMISES
// An action's promise is the greatest discounted disagreement within reach after it, in units of the usual one.
// A sum along the way would let the small errors on well-known steps outweigh one unknown step.
INLINE void fit_promise(Lane lane, global const float *transition, global const float *doubts, float usual,
                        float reach) {
    int taken = transition[ACTION_AT];
    float best = 0.0f;
    for (int next = 0; next < ACTIONS; next++)
        if (transition[TOLLS_AT + taken * ACTIONS + next] < FORBIDDEN)
            best = fmax(best, fmax(doubts[next * LANES] / usual, lane.later[(PROMISES + next) * LANES]));
    float error = lane.now[(PROMISES + taken) * LANES] - reach * transition[GOES_ON_AT] * best;
    lane.errors[(PROMISES + taken) * LANES] = 2.0f * clamp(error, -1.0f, 1.0f) / BATCH;
}
#endif
