/* A function that nothing calls. Linked first, it moves all other code by about FILLER bytes. */
#define TEXT(value) #value
#define SKIP(bytes) ".skip " TEXT(bytes)

#if FILLER
__attribute__((used)) static void unrelated(void)
{
    __asm__ __volatile__(SKIP(FILLER));
}
#endif
