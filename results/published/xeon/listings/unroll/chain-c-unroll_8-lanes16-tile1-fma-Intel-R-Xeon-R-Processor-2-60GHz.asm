# x86_64, 128 bytes
   0:  mov    %rdx,%rax
   3:  vbroadcastss (%rax),%zmm2
   9:  vbroadcastss 0x0(%rip),%zmm1        # 13 <kernel+0x13>
  13:  mov    %edi,%edx
  15:  shl    $0x6,%rdx
  19:  vmovaps %zmm2,%zmm0
  1f:  vfmadd132ps (%rsi,%rdx,1),%zmm1,%zmm0
  26:  mov    $0xf8,%eax
  2b:  vfmadd132ps %zmm2,%zmm1,%zmm0
  31:  vfmadd132ps %zmm2,%zmm1,%zmm0
  37:  nopw   0x0(%rax,%rax,1)
  40:  vfmadd132ps %zmm2,%zmm1,%zmm0
  46:  vfmadd132ps %zmm2,%zmm1,%zmm0
  4c:  vfmadd132ps %zmm2,%zmm1,%zmm0
  52:  vfmadd132ps %zmm2,%zmm1,%zmm0
  58:  vfmadd132ps %zmm2,%zmm1,%zmm0
  5e:  vfmadd132ps %zmm2,%zmm1,%zmm0
  64:  vfmadd132ps %zmm2,%zmm1,%zmm0
  6a:  vfmadd132ps %zmm2,%zmm1,%zmm0
  70:  sub    $0x8,%eax
  73:  jne    40 <kernel+0x40>
  75:  vmovaps %zmm0,(%rcx,%rdx,1)
  7c:  vzeroupper
  7f:  ret
