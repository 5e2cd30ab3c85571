// What one client may cost the others. docs/serving.md lists these.

/** Room for a context of a million tokens. */
export const BODY_BYTES_MAX = 8 << 20;
/** Of its JSON. Every later step recurses as deeply. */
export const BODY_DEPTH_MAX = 200;
export const CONNECTIONS_MAX = 1024;

/** For a whole request to arrive. On loopback the largest takes a fraction of a second. */
export const REQUEST_MS_MAX = 10_000;
/** For a client to read some of what is waiting for it. */
export const UNREAD_MS_MAX = 30_000;

/** Waiting or being written. Keys have places of their own, and together they stay below the service's limit for a client. */
export const ANSWERS_MAX = 48;
export const INFILLS_MAX = 8;
/** Of one request. */
export const CHOICES_MAX = 8;
