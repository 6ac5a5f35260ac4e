/* What libamdhip64.so.6 is linked from, beside the code that it shares with libamdhip64.so.7. */
void amdhip_act_as_hip_6(void);
float amdhip_half_to_float(unsigned short);
unsigned short amdhip_float_to_half(float);

__attribute__((constructor)) static void choose_release(void) { amdhip_act_as_hip_6(); }

float __gnu_h2f_ieee(unsigned short bits) { return amdhip_half_to_float(bits); }
unsigned short __gnu_f2h_ieee(float value) { return amdhip_float_to_half(value); }
