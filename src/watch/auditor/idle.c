/* What a 32-bit child gets in place of the auditor, since its loader complains of one that it cannot load.
 * CUDA has no 32-bit libraries, so there is nothing to watch. */
unsigned la_version(unsigned version)
{
    return version;
}
