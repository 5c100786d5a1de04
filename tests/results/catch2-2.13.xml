<?xml version="1.0" encoding="UTF-8"?>
<Catch name="cv2">
  <Group name="cv2">
    <TestCase name="sums" tags="[bench]" filename="c.cpp" line="10">
      <BenchmarkResults name="short" samples="5" resamples="100" iterations="766" clockResolution="97.167" estimatedDuration="482580">
        <!--All values in nano seconds-->
        <mean value="117.967" lowerBound="113.64" upperBound="126.423" ci="0.95"/>
        <standardDeviation value="8.39948" lowerBound="0.159689" upperBound="10.4375" ci="0.95"/>
        <outliers variance="0.175344" lowMild="0" lowSevere="1" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <Section name="a &lt;b> &amp; &quot;c&quot;" filename="c.cpp" line="12">
        <Section name="inner" filename="c.cpp" line="12">
          <BenchmarkResults name="löng" samples="5" resamples="100" iterations="93" clockResolution="97.167" estimatedDuration="488250">
            <!--All values in nano seconds-->
            <mean value="1063.64" lowerBound="1027.57" upperBound="1135.75" ci="0.95"/>
            <standardDeviation value="72.0306" lowerBound="0.25985" upperBound="88.3326" ci="0.95"/>
            <outliers variance="0.172744" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
          </BenchmarkResults>
          <OverallResults successes="0" failures="0" expectedFailures="0"/>
        </Section>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <BenchmarkResults name="short" samples="5" resamples="100" iterations="840" clockResolution="97.167" estimatedDuration="483000">
        <!--All values in nano seconds-->
        <mean value="116.047" lowerBound="113.506" upperBound="125.944" ci="0.95"/>
        <standardDeviation value="4.95633" lowerBound="0.257619" upperBound="6.22287" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <Section name="other" filename="c.cpp" line="13">
        <BenchmarkResults name="löng" samples="5" resamples="100" iterations="2" clockResolution="97.167" estimatedDuration="655790">
          <!--All values in nano seconds-->
          <mean value="2062.2" lowerBound="2008" upperBound="2216.8" ci="0.95"/>
          <standardDeviation value="102.498" lowerBound="4" upperBound="127.863" ci="0.95"/>
          <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="generated" filename="c.cpp" line="15">
      <BenchmarkResults name="sum" samples="5" resamples="100" iterations="383" clockResolution="97.167" estimatedDuration="484495">
        <!--All values in nano seconds-->
        <mean value="2227.59" lowerBound="117.893" upperBound="8556.32" ci="0.95"/>
        <standardDeviation value="4219.12" lowerBound="0.229377" upperBound="5167.48" ci="0.95"/>
        <outliers variance="0.799442" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="sum" samples="5" resamples="100" iterations="435" clockResolution="97.167" estimatedDuration="485025">
        <!--All values in nano seconds-->
        <mean value="234.616" lowerBound="222.841" upperBound="245.091" ci="0.95"/>
        <standardDeviation value="12.6038" lowerBound="9.69778" upperBound="15.4583" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="throws" filename="c.cpp" line="16">
      <BenchmarkResults name="boom">
        <failed message="no input"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="wrong" filename="c.cpp" line="17">
      <BenchmarkResults name="timed" samples="5" resamples="100" iterations="784" clockResolution="97.167" estimatedDuration="486080">
        <!--All values in nano seconds-->
        <mean value="117.42" lowerBound="116.947" upperBound="118.22" ci="0.95"/>
        <standardDeviation value="0.597469" lowerBound="0.351649" upperBound="0.845449" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <Expression success="false" type="REQUIRE" filename="c.cpp" line="17">
        <Original>
          sum(3) == 4
        </Original>
        <Expanded>
          3 == 4
        </Expanded>
      </Expression>
      <OverallResult success="false"/>
    </TestCase>
    <TestCase name="asserts inside" filename="c.cpp" line="18">
      <BenchmarkResults name="checked">
        <Expression success="false" type="REQUIRE" filename="c.cpp" line="18">
          <Original>
            sum(3) == 5
          </Original>
          <Expanded>
            3 == 5
          </Expanded>
        </Expression>
        <OverallResult success="false"/>
      </BenchmarkResults>
      <TestCase name="one section fails" filename="c.cpp" line="19">
        <Section name="good" filename="c.cpp" line="19">
          <BenchmarkResults name="b" samples="5" resamples="100" iterations="47" clockResolution="97.167" estimatedDuration="492795">
            <!--All values in nano seconds-->
            <mean value="121.136" lowerBound="120.323" upperBound="121.609" ci="0.95"/>
            <standardDeviation value="0.861069" lowerBound="0.212084" upperBound="1.12203" ci="0.95"/>
            <outliers variance="0.16" lowMild="0" lowSevere="1" highMild="0" highSevere="0"/>
          </BenchmarkResults>
          <OverallResults successes="0" failures="0" expectedFailures="0"/>
        </Section>
        <Section name="bad" filename="c.cpp" line="19">
          <Expression success="false" type="CHECK" filename="c.cpp" line="19">
            <Original>
              sum(2) == 0
            </Original>
            <Expanded>
              1 == 0
            </Expanded>
          </Expression>
          <BenchmarkResults name="b" samples="5" resamples="100" iterations="793" clockResolution="97.167" estimatedDuration="483730">
            <!--All values in nano seconds-->
            <mean value="116.881" lowerBound="115.107" upperBound="122.172" ci="0.95"/>
            <standardDeviation value="3.52644" lowerBound="0.0233887" upperBound="4.34278" ci="0.95"/>
            <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
          </BenchmarkResults>
          <OverallResults successes="0" failures="1" expectedFailures="0"/>
        </Section>
        <OverallResult success="false"/>
      </TestCase>
      <TestCase name="may fail" tags="[!mayfail]" filename="c.cpp" line="20">
        <Expression success="false" type="CHECK" filename="c.cpp" line="20">
          <Original>
            sum(2) == 0
          </Original>
          <Expanded>
            1 == 0
          </Expanded>
        </Expression>
        <BenchmarkResults name="b" samples="5" resamples="100" iterations="13" clockResolution="97.167" estimatedDuration="521885">
          <!--All values in nano seconds-->
          <mean value="122" lowerBound="118.292" upperBound="128.508" ci="0.95"/>
          <standardDeviation value="6.33409" lowerBound="0.0376845" upperBound="7.98911" ci="0.95"/>
          <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResult success="true"/>
      </TestCase>
      <TestCase name="plain" filename="c.cpp" line="21">
        <OverallResult success="true">
          <StdOut>
hello &lt;x>
          </StdOut>
        </OverallResult>
      </TestCase>
      <TestCase name="optimised away" filename="c.cpp" line="22">
        <BenchmarkResults name="nothing" samples="5" resamples="100" iterations="12632" clockResolution="97.167" estimatedDuration="442120">
          <!--All values in nano seconds-->
          <mean value="6.09145" lowerBound="6.08874" upperBound="6.09687" ci="0.95"/>
          <standardDeviation value="0.0052684" lowerBound="0.000316656" upperBound="0.00663177" ci="0.95"/>
          <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResult success="true"/>
      </TestCase>
      <OverallResults successes="1" failures="3" expectedFailures="1"/>
      <OverallResultsCases successes="5" failures="3" expectedFailures="1"/>
    </TestCase>
    <OverallResults successes="1" failures="3" expectedFailures="1"/>
    <OverallResultsCases successes="5" failures="3" expectedFailures="1"/>
  </Group>
</Catch>
