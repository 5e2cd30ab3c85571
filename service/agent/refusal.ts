/** Why a call was not carried out, and what to do instead. It is written for the model. */
export class ToolRefusal extends Error {}
