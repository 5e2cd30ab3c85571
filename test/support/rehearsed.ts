// The starter's own docstring is not the same every time. How a prompt is cut into steps follows the clock, and rounding
// then moves a logit by up to 0.5, where its best two tokens are often 0.2 apart. One such flip repeats `"""` without end.
// A chat template that first shows it the answer puts every token more than 2 ahead of the next best.

export const DOCSTRING_QUESTION = "Rewrite this Python function with a docstring.";
export const PLAIN_FUNCTION = "def add(a, b):\n    return a + b\n";
export const DOCUMENTED_FUNCTION = 'def add(a, b):\n    """Add two numbers."""\n    return a + b\n';

const fenced = (code) => `\`\`\`python\n${code}\`\`\``;
const turn = (role, content) => `<|im_start|>${role}\n${content}<|im_end|>\n`;
const ATTACHMENT = `sums.py:1-2:\n${fenced(PLAIN_FUNCTION)}\n\n`;
/** Only the first shows the function, which otherwise makes the model less sure of what follows the docstring. */
const EXAMPLES = [ATTACHMENT, "", ""]
  .map((attached) => turn("user", attached + DOCSTRING_QUESTION) + turn("assistant", fenced(DOCUMENTED_FUNCTION)))
  .join("");

/** The starter's own, with the examples after the system message. */
export const REHEARSED_TEMPLATE = [
  "{% for message in messages %}",
  "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}",
  `{% if message.role == 'system' %}{{ ${JSON.stringify(EXAMPLES)} }}{% endif %}`,
  "{% endfor %}",
  "{{ '<|im_start|>assistant\\n' }}",
].join("");
