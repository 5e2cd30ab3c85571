// The two loops over a whole vocabulary. On a card they take as long as the model's own step unless they are vectorised.
#pragma once

#include <cstddef>
#include <vector>

namespace pilotlight {

// Where the `wanted` largest logits are, the largest first. Of equal ones the earlier wins. NaN and -infinity never do.
std::vector<size_t> indicesOfLargest(const float * logits, size_t count, size_t wanted);

// The softmax's denominator: the sum of exp(logit - largest), to within a part in a thousand.
float totalWeight(const float * logits, size_t count, float largest);

}  // namespace pilotlight
