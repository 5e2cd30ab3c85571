import * as z from "zod";

/** A field that may be left out. Many clients write that as null, and a handler sees undefined either way. */
export function optional<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodOptional<z.ZodType<z.output<Schema> | undefined, z.input<Schema> | null>> {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}
