/** There is no right edit to propose. Its message is a clause that follows "because". */
export class Refusal extends Error {}
